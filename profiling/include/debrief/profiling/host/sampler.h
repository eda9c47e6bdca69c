/// @file
/// Choosing which operations to measure.
#pragma once

#include <atomic>
#include <cstdint>

#pragma GCC visibility push(default)

namespace debrief::hosting {

/// Picks the very first operation, and one from each later run of `one_in`. Its place in the run follows no
/// pattern, or a program that launches several kinds in turn would show only some of them. Thread-safe.
class Sampler {
 public:
  /// `one_in` is at least 1, and the same in every call.
  bool picks_next(std::uint64_t one_in) {
    if (one_in == 1) return true;
    const std::uint64_t number = seen_++;
    return number % one_in == scrambled(number / one_in) % one_in;
  }

 private:
  /// SplitMix64's output for the state `number` steps from zero. Zero gives zero.
  static std::uint64_t scrambled(std::uint64_t number) {
    number *= 0x9e3779b97f4a7c15;
    number = (number ^ number >> 30U) * 0xbf58476d1ce4e5b9;
    number = (number ^ number >> 27U) * 0x94d049bb133111eb;
    return number ^ number >> 31U;
  }

  std::atomic<std::uint64_t> seen_{0};
};

}  // namespace debrief::hosting

#pragma GCC visibility pop

#pragma once

#include <chrono>
#include <climits>
#include <optional>

namespace debrief {

/// Nanoseconds since the process first read the `Clock`.
using Timestamp = long long;
using Duration = std::chrono::nanoseconds;

/// Stands for a moment that was never reached.
inline constexpr Timestamp INVALID_TIMESTAMP = LLONG_MIN;

/// The time from `start` to `end`, if both were reached.
constexpr std::optional<Duration> elapsed(Timestamp start, Timestamp end) {
  Timestamp difference = 0;
  if (start == INVALID_TIMESTAMP || end == INVALID_TIMESTAMP) return std::nullopt;
  if (__builtin_sub_overflow(end, start, &difference)) return std::nullopt;
  return Duration(difference);
}

/// The clock of every timeline. Any thread may read it, with or without a runtime; it never steps back.
struct Clock {
  static Timestamp now();
  /// Whether it reads the processor's time-stamp counter, as opposed to `std::chrono::steady_clock`.
  static bool uses_tsc();
};

}  // namespace debrief

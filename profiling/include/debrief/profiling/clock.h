/// @file
/// The clock of every timeline, and the types of times.
#pragma once

#include <chrono>
#include <climits>
#include <optional>

#pragma GCC visibility push(default)

namespace debrief {

/// Nanoseconds since the process first read the `Clock`; in a job of several nodes, since the first of them
/// did.
using Timestamp = long long;
using Duration = std::chrono::nanoseconds;

/// A duration given as an argument. It converts from any unit, and one too long for nanoseconds, such as
/// `seconds::max()`, becomes the longest there is instead of wrapping round.
struct TimeLimit : Duration {
  template <class Rep, class Period>
  constexpr TimeLimit(std::chrono::duration<Rep, Period> time) : Duration(Duration::max()) {
    constexpr std::chrono::duration<double> longest(9e9);
    if (time <= -longest) {
      Duration::operator=(Duration::min());
    } else if (time < longest) {
      Duration::operator=(std::chrono::round<Duration>(time));
    }
  }
};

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
  /// The moment that is time zero.
  static std::chrono::steady_clock::time_point origin();
  /// Whether it reads the processor's time-stamp counter, as opposed to `std::chrono::steady_clock`.
  static bool uses_tsc();
};

}  // namespace debrief

#pragma GCC visibility pop

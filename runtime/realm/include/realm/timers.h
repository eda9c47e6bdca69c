#pragma once

#include <debrief/profiling/clock.h>

#pragma GCC visibility push(default)

namespace Realm {

/// The clock on which timelines are measured. With `absolute`, a time counts from the epoch of
/// `std::chrono::steady_clock` instead of from the timelines' zero.
struct Clock {
  static long long current_time_in_nanoseconds(bool absolute = false) {
    return debrief::Clock::now() + (absolute ? get_zero_time() : 0);
  }
  static long long current_time_in_microseconds(bool absolute = false) {
    return current_time_in_nanoseconds(absolute) / 1000;
  }
  /// In seconds.
  static double current_time(bool absolute = false) {
    return static_cast<double>(current_time_in_nanoseconds(absolute)) / 1e9;
  }

  /// The absolute time that is zero on the timelines, in nanoseconds.
  static long long get_zero_time() {
    return debrief::Duration(debrief::Clock::origin().time_since_epoch()).count();
  }
  /// This clock's absolute time minus that of `std::chrono::steady_clock`, in nanoseconds.
  static long long get_calibration_error();
};

}  // namespace Realm

#pragma GCC visibility pop

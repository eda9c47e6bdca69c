/// @file
/// How a runtime of several nodes brings this process's `Clock` onto the job's time base.
#pragma once

#include <debrief/profiling/clock.h>
#include <debrief/profiling/ids.h>

#include <cmath>

#pragma GCC visibility push(default)

namespace debrief::hosting {

/// What must be added to the process's own clock to get the job's time, as far as that is known.
struct ClockEstimate {
  double offset_at(Timestamp own_time) const { return offset + drift * static_cast<double>(own_time - at); }
  double error_at(Timestamp own_time) const {
    return error + drift_error * std::abs(static_cast<double>(own_time - at));
  }

  Timestamp at = 0;  ///< On the process's own clock.
  double offset = 0;
  double error = 0;
  double drift = 0;  ///< Nanoseconds of offset for each nanosecond.
  double drift_error = 0;
};

/// The correction that turns this process's own time into the job's. Thread-safe, and no call makes `Clock`
/// step back.
struct JobClock {
  /// Nanoseconds since the process first read a clock, with no correction.
  static Timestamp own_time();

  /// Says that the process is that node of a job. Its responses and warnings then name the node.
  static void join(NodeId node);
  /// Ends the steering. `Clock` goes on from where it is, at its own rate.
  static void leave();

  /// Steps forward to `time`, unless that has passed. Returns the time then.
  static Timestamp reach(Timestamp time);
  /// Runs a little fast or slow until it agrees with `estimate`.
  static void steer(const ClockEstimate& estimate);

  struct Standing {
    NodeId node = 0;
    Duration error{};  ///< How far `Clock` may be from the job's time now.
  };
  /// The process's node, and the error of its clock. Nothing outside a job of several nodes.
  static std::optional<Standing> standing();
};

}  // namespace debrief::hosting

#pragma GCC visibility pop

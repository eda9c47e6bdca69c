#pragma once

#include <debrief/profiling/measurements/operation.h>

#include <utility>

namespace debrief::detail {

/// Finds how long a thread had no CPU, by comparing its CPU clock with the time. A sample takes a system call
/// or two, so it covers a *window* of at least 50 µs. Only the thread that it measures may use it.
class OffCpuWindow {
 public:
  static constexpr Timestamp least_length = 50'000;

  Timestamp start() const { return start_; }
  bool is_due(Timestamp now) const { return now - start_ >= least_length; }
  /// Ends the window, returns its time off the CPU, and begins the next. The first window has none. All the
  /// time counts as asleep if the thread slept at all, as the kernel does not say how it was divided.
  ProfilingMeasurements::OperationOffCpu sample(Timestamp now);
  /// Ends the window with no system call, taking it to have had no time off the CPU. If it had, the next
  /// sample has that.
  void skip(Timestamp now) { cpu_time_ += Duration(now - std::exchange(start_, now)); }

 private:
  Timestamp start_ = INT64_MIN / 2;
  Duration cpu_time_{};
  long times_slept_ = -1;
};

}  // namespace debrief::detail

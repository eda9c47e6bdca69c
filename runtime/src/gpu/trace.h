#pragma once

#include <debrief/profiling/measurements/gpu.h>

namespace debrief::detail {

using GpuActivity = ProfilingMeasurements::OperationGpuActivities::Activity;

/// What a queue did, in nanoseconds of the device's clock.
struct DeviceTrace {
  /// Widens the span, and lists the activity if there is room.
  void add(GpuActivity activity);
  /// Widens the span to enclose work that could not be seen.
  void enclose(Timestamp start, Timestamp end);

  ProfilingMeasurements::OperationTimelineGPU span{};
  ProfilingMeasurements::OperationGpuActivities listed{};
  bool lacks_times = false;  ///< The driver withheld some.

  /// The device's clock showed `device` at some moment from `earliest` to `latest` on the job's.
  struct Anchor {
    Timestamp device = 0;
    Timestamp earliest = 0;
    Timestamp latest = 0;
  } anchor{};
};

/// Adds `trace` to `all`, whose times are the job's. The work is known to lie between `opened` and
/// `finished`.
void add_on_job_clock(const DeviceTrace& trace, Timestamp opened, Timestamp finished, DeviceTrace& all);

/// How a copy is listed.
std::string copy_name(bool from_device, bool to_device);

}  // namespace debrief::detail

// The times of a device's work, and their conversion to the job's clock.
#pragma once

#include <debrief/profiling/measurements/gpu.h>

#include <memory>

namespace debrief::detail {

using GpuActivity = ProfilingMeasurements::OperationGpuActivities::Activity;

/// What a queue did, in nanoseconds of the device's clock.
struct DeviceTrace {
  /// Widens the span, and lists the activity if there is room.
  void add(GpuActivity activity);
  /// Widens the span to enclose work that could not be seen.
  void enclose(Timestamp start, Timestamp end);
  /// Says that there may have been other work, even outside the span.
  void mark_partial() { span.is_partial = listed.is_partial = true; }

  ProfilingMeasurements::OperationTimelineGPU span{};
  ProfilingMeasurements::OperationGpuActivities listed{};
  bool lacks_times = false;  ///< The driver did not give all the times.

  /// Ties the two clocks together: the device's clock read `device` at some moment between `earliest` and
  /// `latest` on the job's clock.
  struct Anchor {
    Timestamp device = 0;
    Timestamp earliest = 0;
    Timestamp latest = 0;
  } anchor{};
};

/// The exact times of a queue's work, which a driver delivers some time after that work has ended.
class LateRecords {
 public:
  LateRecords() = default;
  LateRecords(const LateRecords&) = delete;
  LateRecords& operator=(const LateRecords&) = delete;
  virtual ~LateRecords() = default;

  /// Asks for the records of every queue. `waited` is how long ago this one's work ended.
  virtual void request_all(Duration waited) = 0;
  virtual bool have_arrived() = 0;
  /// Replaces a loose bound by the exact times, if they have all arrived.
  virtual void improve(DeviceTrace& bound) = 0;
};

struct QueueTrace {
  DeviceTrace known{};
  std::shared_ptr<LateRecords> records{};  ///< Null if nothing more is to come.
};

/// Converts `trace` to the job's clock, and adds it to `all`. The work must have run between `opened` and
/// `finished`, which are on the job's clock.
void add_on_job_clock(const DeviceTrace& trace, Timestamp opened, Timestamp finished, DeviceTrace& all);

/// The activity name for a copy, such as "host to device".
std::string copy_name(bool from_device, bool to_device);

}  // namespace debrief::detail

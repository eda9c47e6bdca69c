#pragma once

#include <debrief/profiling/collection.h>

#include "gpu/regions.h"

namespace debrief::detail {

/// The device work of one operation, from its first command to its measurements. Only the worker that runs
/// the operation uses it.
class GpuWork final : public DeviceWork {
 public:
  explicit GpuWork(ProfilingMeasurementCollection& collection) : collection_(collection) {}

  bool exists() const override { return !queues_.empty(); }
  /// Returns this operation's queue on `device`, which the first call opens. Throws `DeviceError`.
  DeviceQueue& queue_on(Device& device);

  /// Waits for all the queued commands, while the worker runs other jobs. Throws `DeviceError` if any failed.
  void wait();
  /// Like `wait`, but blocks the worker's thread.
  void block();

  ProfilingMeasurements::OperationStatus finish(BodyProbe* task) override;

  /// The task's GPU regions, which `finish` reports. The first call allocates the object.
  GpuRegions& regions() { return *(regions_ ? regions_ : regions_ = std::make_unique<GpuRegions>()); }

 private:
  struct OpenQueue {
    Device* device;
    std::unique_ptr<DeviceQueue> queue;
  };

  bool is_timed() const;
  void await_marks();
  const std::string* error() const;
  void add_measurements(Timestamp finished);

  ProfilingMeasurementCollection& collection_;
  std::vector<OpenQueue> queues_;
  std::unique_ptr<GpuRegions> regions_;
  Timestamp opened_ = INVALID_TIMESTAMP;  // When the first queue was opened.
};

}  // namespace debrief::detail

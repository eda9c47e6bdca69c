#pragma once

#include <debrief/profiling/collection.h>

#include "gpu/regions.h"

namespace debrief::detail {

/// The device work of one operation, from its first command to its measurements. It lives on the stack of
/// the worker that runs the operation.
class GpuWork {
 public:
  explicit GpuWork(ProfilingMeasurementCollection& collection) : collection_(collection) {}

  bool exists() const { return !queues_.empty(); }
  /// Opens it at the first call. Throws `DeviceError`.
  DeviceQueue& queue_on(Device& device);

  /// These two wait for all that has been queued, and throw `DeviceError` if any has failed. With the first
  /// the worker runs other jobs meanwhile.
  void wait();
  void block();

  /// Waits as `wait` does, closes the queues and adds the measurements, without sending. Returns the status
  /// of an operation in which nothing else went wrong. Call it if any work exists, however that ended.
  ProfilingMeasurements::OperationStatus finish(BodyProbe* task = nullptr);

  /// `finish` logs them for its `task`. They are made at the first call, as every task has a `GpuWork`.
  GpuRegions& regions() { return *(regions_ ? regions_ : regions_ = std::make_unique<GpuRegions>()); }

 private:
  struct Open {
    Device* device;
    std::unique_ptr<DeviceQueue> queue;
  };

  bool is_timed() const;
  void await_marks();
  const std::string* error() const;
  void add_measurements(Timestamp finished);

  ProfilingMeasurementCollection& collection_;
  std::vector<Open> queues_;
  std::unique_ptr<GpuRegions> regions_;
  Timestamp opened_ = INVALID_TIMESTAMP;
};

}  // namespace debrief::detail

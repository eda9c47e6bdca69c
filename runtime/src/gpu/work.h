#pragma once

#include <debrief/profiling/collection.h>

#include "gpu/regions.h"

namespace debrief::detail {

/// The device work of one operation, from its first command to its measurements. Only the worker that runs the operation uses it.
class GpuWork final : public DeviceWork {
 public:
  explicit GpuWork(ProfilingMeasurementCollection& collection) : collection_(collection) {}

  bool exists() const override { return !queues_.empty(); }
  /// Opens it at the first call. Throws `DeviceError`.
  DeviceQueue& queue_on(Device& device);

  /// These two wait for all that has been queued, and throw `DeviceError` if any has failed. With the first
  /// the worker runs other jobs meanwhile.
  void wait();
  void block();

  ProfilingMeasurements::OperationStatus finish(BodyProbe* task) override;

  /// `finish` logs them for its `task`. They are made at the first call.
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

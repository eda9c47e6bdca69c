// The interfaces through which operations use a GPU. The `gpu` layer implements them.
#pragma once

#include <debrief/profiling/host/body_probe.h>
#include "base/profiler.h"

namespace debrief::detail {

/// The device of a GPU processor.
class TaskDevice {
 public:
  /// Readies the calling thread for a task's own calls to the device's API.
  virtual void attach_thread() = 0;

 protected:
  ~TaskDevice() = default;
};

/// What an operation has started on devices. It can outlast the operation's body.
class DeviceWork {
 public:
  DeviceWork() = default;
  DeviceWork(const DeviceWork&) = delete;
  DeviceWork& operator=(const DeviceWork&) = delete;
  virtual ~DeviceWork() = default;

  /// Whether anything has been started.
  virtual bool exists() const = 0;
  /// Waits for all the device work while the worker runs other jobs, and adds its measurements without
  /// sending them. `task` is the probe of a task's body, or null. Returns the status that the operation gets
  /// if nothing else went wrong. Call it whenever `exists()`, however the body ended.
  virtual ProfilingMeasurements::OperationStatus finish(BodyProbe* task) = 0;
};

}  // namespace debrief::detail

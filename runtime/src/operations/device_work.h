// The interfaces through which operations use a GPU. The `gpu` layer implements them.
#pragma once

#include <debrief/profiling/host/body_probe.h>

#include <atomic>
#include <memory>

#include "base/profiler.h"

namespace debrief::detail {

class DeviceMark;
struct OperationRun;

/// An operation whose work is all queued on one device, so that other work can be queued behind it.
struct Leader {
  /// Times on the job's clock, which the leader writes and its followers read. Each is a lower bound, so a
  /// stale value is still true and no ordering is needed.
  struct Progress {
    std::atomic<Timestamp> seen_unfinished{INVALID_TIMESTAMP};  ///< When a poll last found it unfinished.
    std::atomic<Timestamp> device_end{INVALID_TIMESTAMP};       ///< The end of its GPU timeline.
  };

  std::size_t gpu = 0;
  bool touches_host = false;  ///< Its work may read or write memory that the host uses.
  std::shared_ptr<DeviceMark> end;
  std::shared_ptr<Progress> progress;
};

/// Device times that the driver had not delivered when their work ended. One thread at a time uses it.
class LateTimes {
 public:
  LateTimes() = default;
  LateTimes(const LateTimes&) = delete;
  LateTimes& operator=(const LateTimes&) = delete;
  virtual ~LateTimes() = default;

  /// Asks the driver for the times of all operations, and not only this one's. It may block for a while.
  virtual void request_all() = 0;
  virtual bool have_arrived() = 0;
  /// Adds the measurements without sending them. If the times have not arrived, they are a loose bound.
  virtual void add_to(ProfilingMeasurementCollection& collection) = 0;
};

/// What an operation has started on devices. It can outlast the operation's body.
class DeviceWork {
 public:
  DeviceWork() = default;
  DeviceWork(const DeviceWork&) = delete;
  DeviceWork& operator=(const DeviceWork&) = delete;
  virtual ~DeviceWork() = default;

  /// Says that the operation will start nothing more. Returns whether there is anything to `finish`.
  virtual bool close() = 0;
  /// Waits for all the device work, and for the precondition of an operation that started early, while the
  /// worker runs other jobs. Then it adds the work's measurements without sending them, or leaves them in
  /// `OperationRun::late_times`.
  ///
  /// `task` is the probe of a task's body, or null. `may_lead` says that the operation needs nothing but this
  /// work to succeed. Returns the status that the operation gets if nothing else went wrong.
  virtual ProfilingMeasurements::OperationStatus finish(BodyProbe* task, bool may_lead) = 0;
};

/// The device of a GPU processor.
class TaskDevice {
 public:
  /// Readies the calling thread for a task's own calls to the device's API.
  virtual std::unique_ptr<DeviceWork> begin_task(OperationRun& run) = 0;
  // A body may choose another device, and so may those that run while it is suspended.
  virtual void* save_thread_state() { return nullptr; }
  virtual void restore_thread_state(void* /*saved*/) {}

 protected:
  ~TaskDevice() = default;
};

}  // namespace debrief::detail

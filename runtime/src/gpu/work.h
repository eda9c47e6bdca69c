#pragma once

#include "gpu/regions.h"
#include "operations/operation_run.h"

namespace debrief::detail {

/// The device work of one operation, from its first command to its measurements. Only the worker that runs
/// the operation uses it.
class GpuWork final : public DeviceWork {
 public:
  /// `client` says whether the client's code, and not the runtime, queues the commands.
  GpuWork(OperationRun& run, Client client) : run_(run), client_(client) {}

  /// The work of the task whose body the calling thread is running, or null.
  static GpuWork* of_running_body();

  /// Call it before the first command. If the operation has started early, its commands on `device` will run
  /// after those of its leaders. Should the driver refuse that, this waits for the precondition.
  void follow_leaders(Device& device);
  /// Waits for the precondition of an operation that has started early. Returns whether it triggered.
  bool catch_up() const;

  /// Returns this operation's queue on `device`, which the first call opens. Throws `DeviceError`.
  DeviceQueue& queue_on(Device& device);
  /// Null if none is open.
  DeviceQueue* first_queue() const { return queues_.empty() ? nullptr : queues_.front().queue.get(); }
  /// Says that a command reads or writes memory that the client can reach from the host.
  void note_host_use() { touches_host_ = true; }

  /// Waits for all the queued commands, while the worker runs other jobs. Throws `DeviceError` if any failed.
  void wait();
  /// Like `wait`, but blocks the worker's thread.
  void block();

  bool close() override;
  ProfilingMeasurements::OperationStatus finish(BodyProbe* task, bool may_lead) override;
  /// A time before which the leaders had not all ended. Invalid if there are none. Call it after `finish`.
  Timestamp held_back_until() const;

  /// The task's GPU regions, which `finish` reports. The first call allocates the object.
  GpuRegions& regions() { return *(regions_ ? regions_ : regions_ = std::make_unique<GpuRegions>()); }

 private:
  struct OpenQueue {
    Device* device;
    std::unique_ptr<DeviceQueue> queue;
  };

  bool is_timed() const;
  void mark();
  /// Also makes the operation a leader meanwhile, if `may_lead` and its work allows.
  void await_marks(bool may_lead);
  /// Returns whether the operation has become a leader.
  bool lead();
  const std::string* error() const;
  void take_times();

  OperationRun& run_;
  const Client client_;
  std::vector<OpenQueue> queues_;
  std::unique_ptr<GpuRegions> regions_;
  std::shared_ptr<Leader::Progress> progress_;  // Set once it leads.
  Timestamp opened_ = INVALID_TIMESTAMP;        // When the first queue was opened.
  bool touches_host_ = false;
  bool is_finished_ = false;
};

}  // namespace debrief::detail

#pragma once

#include <debrief/runtime/transfer.h>

#include "operations/operation.h"

namespace debrief::detail {

class Cluster;

/// The launching node's stand-in for an operation that runs on another node, its *host*. It waits for the
/// precondition here, and until then is cancelled, reprioritized and profiled like a local operation. Then it
/// sends the launch with its requests to the host, and only keeps the finish event.
class RemoteOperation final : public Operation {
 public:
  RemoteOperation(EventId event, const Launch& launch, Cluster& cluster, ProcessorId processor,
                  ByteSpan arguments);
  RemoteOperation(EventId event, const Launch& launch, Cluster& cluster, NodeId host,
                  const Transfer& transfer);

  /// Sends the launch of `job`, which is a `RemoteOperation`, unless it has been cancelled.
  static void depart(Job& job, ThreadState& thread);
  /// Fires the finish event of an operation that has been sent, and destroys this object.
  void finish(bool poisoned, Propagation& propagation);

  using Operation::record;
  std::optional<NodeId> host() const override;

 private:
  Cluster& cluster() const;
  /// The caller holds the event's lock, so that a cancellation cannot overtake the launch.
  void queue_launch(ThreadState& thread);

  void interrupt(EventThread& thread, bool insist) override;
  Ending execute(ThreadState& thread, OperationRun& run) override;
  void discard(ThreadState& thread, ProfilingMeasurementCollection& collection) override;
  OperationKind kind() const override { return transfer_ ? OperationKind::TRANSFER : OperationKind::TASK; }
  Explanation explain_absence(ProfilingMeasurementID id, Outcome outcome) const override;

  const ProcessorId processor_;  // For a transfer, only its node means anything.
  ByteArray arguments_;
  const std::unique_ptr<const Transfer> transfer_;
};

/// Throws `LimitError` if a launch with these would send more than `limits::remote_bytes`.
void check_launch_size(const ProfilingRequestSet& requests, std::span<const TransferPart> parts = {});

// Each makes the `RemoteOperation` for a launch, which the caller is to submit or publish.
Operation& create_remote_task(Cluster& cluster, const Launch& launch, ProcessorId processor,
                              ByteSpan arguments);
Operation& create_remote_transfer(Cluster& cluster, const Launch& launch, NodeId host,
                                  const Transfer& transfer);

}  // namespace debrief::detail

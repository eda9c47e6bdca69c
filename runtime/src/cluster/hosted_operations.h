#pragma once

#include <debrief/profiling/byte_array.h>

#include <unordered_map>

#include "cluster/calls.h"

namespace debrief::detail {

class Propagation;
struct ThreadState;

/// The operations that other nodes have launched on this one, by the finish events that they have there.
/// Thread-safe.
class HostedOperations {
 public:
  explicit HostedOperations(Cluster& cluster) : cluster_(cluster) {}

  void on_launch(const Incoming& incoming, ThreadState& thread);
  /// Has the contract of `Event::cancel`. Only for the thread that is receiving.
  bool cancel(EventId finish, ByteSpan reason, Propagation& propagation);
  /// Cancels the operations that that node launched.
  void on_node_gone(NodeId launcher, Propagation& propagation);

 private:
  class HostedOperation;

  Cluster& cluster_;
  std::mutex mutex_;
  std::unordered_map<std::uint64_t, HostedOperation*> operations_;
};

}  // namespace debrief::detail

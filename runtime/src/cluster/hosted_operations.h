#pragma once

#include <debrief/profiling/byte_array.h>
#include <debrief/profiling/mutex.h>

#include <unordered_map>

#include "cluster/calls.h"

namespace debrief::detail {

class Propagation;
struct ThreadState;

/// The operations that other nodes have launched on this one. Each is known by its finish event on the
/// launching node. Thread-safe.
class HostedOperations {
 public:
  explicit HostedOperations(Cluster& cluster) : cluster_(cluster) {}

  void on_launch(const Incoming& incoming, ThreadState& thread);
  /// Has the contract of `Event::cancel`. Only the receiving thread may call it.
  bool cancel(EventId finish, ByteSpan reason, Propagation& propagation);
  /// Cancels the operations that `launcher` launched here.
  void on_node_gone(NodeId launcher, Propagation& propagation);

 private:
  class HostedOperation;

  Cluster& cluster_;
  Mutex mutex_;
  std::unordered_map<std::uint64_t, HostedOperation*> operations_ DEBRIEF_GUARDED_BY(mutex_);
};

}  // namespace debrief::detail

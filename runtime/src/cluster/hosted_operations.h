#pragma once

#include <debrief/profiling/byte_array.h>
#include <debrief/profiling/mutex.h>

#include "cluster/calls.h"
#include "cluster/id_table.h"

namespace debrief::detail {

class Propagation;
struct TaskFunction;
struct ThreadState;

/// The operations that other nodes have launched on this one. Each is known by its finish event on the
/// launching node. Thread-safe.
class HostedOperations {
 public:
  explicit HostedOperations(Cluster& cluster);
  HostedOperations(const HostedOperations&) = delete;
  HostedOperations& operator=(const HostedOperations&) = delete;
  ~HostedOperations();

  void on_launch(NodeId launcher, ByteSpan frame, ThreadState& thread);
  /// Has the contract of `Event::cancel`. Only the receiving thread may call it.
  bool cancel(EventId finish, ByteSpan reason, Propagation& propagation);
  /// Cancels the operations that `launcher` launched here.
  void on_node_gone(NodeId launcher, Propagation& propagation);
  /// Frees the operations that have ended. Further launches do so too, so this is only for when none comes.
  void free_ended();

 private:
  class HostedOperation;

  void erase_ended() DEBRIEF_REQUIRES(mutex_);

  Cluster& cluster_;
  const TaskFunction* last_task_ = nullptr;  // What the last launch named. Only the receiving thread uses it.
  Mutex mutex_;
  IdTable<HostedOperation> operations_ DEBRIEF_GUARDED_BY(mutex_);
  unsigned launches_ DEBRIEF_GUARDED_BY(mutex_) = 0;
  // A list of those that have ended, and are still in the table. The workers leave the erasing to others, so
  // that they do not contend with the receiving thread for the lock and the table.
  alignas(no_false_sharing) std::atomic<HostedOperation*> ended_{nullptr};
};

}  // namespace debrief::detail

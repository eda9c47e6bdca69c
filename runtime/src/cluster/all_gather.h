#pragma once

#include <debrief/profiling/byte_array.h>

#include <set>

#include "cluster/job_stages.h"

namespace debrief::detail {

/// Hands each node's value to every other. In each *round* the values are gathered up the tree, and the root
/// sends them all back down. The receiving thread passes them on, so a node that is shutting down still does
/// its part. After a loss, a node repeats to its new neighbours what they may have missed. Thread-safe.
class AllGather {
 public:
  AllGather(Links& links, Activity& activity, const JobStages& stages)
      : links_(links), activity_(activity), stages_(stages), place_(links) {}

  /// Has the contract of `Runtime::all_gather`. `call` names the collective call; throws `UsageError` if
  /// another node made a different one.
  std::vector<std::optional<ByteArray>> exchange(std::string_view call, ByteSpan own);

  /// Call it when this node or others may have begun to shut down, since a round does not wait for those.
  void on_closing();

  // Only the receiving thread calls these.
  void on_values(const Incoming& incoming);
  void move_to(const TreePlace& place);

 private:
  struct Values {
    std::map<std::string, NodeId> calls;  // Each different call, with one of the nodes that made it.
    std::map<NodeId, ByteArray> by_node;
  };

  /// Sends whatever the neighbours lack, and ends the round if this node is the root and has all the values.
  void advance() DEBRIEF_REQUIRES(mutex_);
  bool has_gathered_all() const DEBRIEF_REQUIRES(mutex_);
  void end_round(std::uint64_t round, Values result) DEBRIEF_REQUIRES(mutex_);
  void send(NodeId to, std::uint64_t round, bool is_result, const Values& values);

  Links& links_;
  Activity& activity_;
  const JobStages& stages_;
  Mutex mutex_;
  TreePlace place_ DEBRIEF_GUARDED_BY(mutex_);
  // The round under way, counted from 1. It changes only under the lock.
  std::atomic<std::uint64_t> round_{1};
  Values gathered_ DEBRIEF_GUARDED_BY(mutex_);
  std::set<NodeId> gathered_from_ DEBRIEF_GUARDED_BY(mutex_);
  std::optional<NodeId> passed_up_to_ DEBRIEF_GUARDED_BY(mutex_);
  // That of the round before. No node that takes part can lack an older one, or that round would not have
  // ended.
  Values result_ DEBRIEF_GUARDED_BY(mutex_);
  // For each neighbour, the last round whose result it is known to have.
  std::map<NodeId, std::uint64_t> informed_ DEBRIEF_GUARDED_BY(mutex_);
  // For each neighbour, the values that have come in messages of which more are to follow.
  std::map<NodeId, Values> arriving_ DEBRIEF_GUARDED_BY(mutex_);
};

}  // namespace debrief::detail

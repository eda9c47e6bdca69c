#pragma once

#include <unordered_map>

#include "cluster/calls.h"

namespace debrief::detail {

class Instance;
class Memories;
class Propagation;
class Replier;
struct ThreadState;

/// Serves this node's instances to transfers on other nodes, and keeps them pinned meanwhile.
/// `RemoteInstanceReader` is the other end. Only the receiving thread uses it.
class RemotePins {
 public:
  RemotePins(const Memories& memories, std::size_t nodes) : memories_(memories), by_reader_(nodes) {}

  /// Each serves the call of that name. They throw `UsageError`.
  void pin(const Incoming& call, const Replier& replier);
  void fetch(const Incoming& call, const Replier& replier, ThreadState& thread);
  void unpin(const Incoming& call, ThreadState& thread);

  void on_node_gone(NodeId reader, Propagation& propagation);

 private:
  using Pinned = std::unordered_multimap<std::uint64_t, Instance*>;

  Pinned::iterator find(NodeId reader, InstanceId id);

  const Memories& memories_;
  std::vector<Pinned> by_reader_;
};

}  // namespace debrief::detail

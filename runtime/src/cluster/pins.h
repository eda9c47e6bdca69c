#pragma once

#include <unordered_map>

#include "cluster/calls.h"

namespace debrief::detail {

class Instance;
class Propagation;
class Replier;

/// The instances of this node that transfers on others are reading. Only the thread that is receiving uses
/// it.
class Pins {
 public:
  explicit Pins(std::size_t nodes) : by_reader_(nodes) {}

  /// Each serves the call of that name. They throw `UsageError`.
  void pin(const Incoming& call, const Replier& replier, ThreadState& thread);
  void fetch(const Incoming& call, const Replier& replier, ThreadState& thread);
  void unpin(const Incoming& call, ThreadState& thread);

  void part_with(NodeId reader, Propagation& propagation);

 private:
  using Pinned = std::unordered_multimap<std::uint64_t, Instance*>;

  Pinned::iterator find(NodeId reader, InstanceId id);

  std::vector<Pinned> by_reader_;
};

}  // namespace debrief::detail

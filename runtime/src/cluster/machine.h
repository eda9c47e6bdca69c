#pragma once

#include <debrief/runtime/node_info.h>

#include <map>
#include <mutex>

namespace debrief::detail {

class Cluster;

/// The processors of the other nodes. Thread-safe.
class Machine {
 public:
  explicit Machine(Cluster& cluster) : cluster_(cluster) {}

  /// Returns what each node says of itself, and sets `Node::job`. They all call this. Throws `UsageError`.
  std::vector<NodeInfo> introduce(const NodeInfo& own) const;

  /// These two throw `UsageError` if there is no such processor.
  void check(ProcessorId processor);
  std::vector<Processor> members_of(ProcessorId processor);

 private:
  const std::vector<Processor>& group(ProcessorId id);

  Cluster& cluster_;
  std::mutex mutex_;
  std::map<ProcessorId, std::vector<Processor>> groups_;  // Those asked about so far. A group never changes.
};

}  // namespace debrief::detail

#pragma once

#include <debrief/runtime/node_info.h>

#include <map>
#include <mutex>

namespace debrief::detail {

class Cluster;

/// The processors of the other nodes. Thread-safe.
class RemoteProcessors {
 public:
  explicit RemoteProcessors(Cluster& cluster) : cluster_(cluster) {}

  /// Learns what each node says of itself. They all call this once. Throws `UsageError`.
  void introduce(const NodeInfo& own);
  /// These two never change after `introduce`. The second is a random number that the nodes of the job share.
  const std::vector<NodeInfo>& nodes() const { return nodes_; }
  std::uint64_t job() const { return job_; }

  /// These two throw `UsageError` if there is no such processor.
  void check(ProcessorId processor);
  std::vector<Processor> members_of(ProcessorId processor);

 private:
  const std::vector<Processor>& group(ProcessorId id);

  Cluster& cluster_;
  std::vector<NodeInfo> nodes_;
  std::uint64_t job_ = 0;
  std::mutex mutex_;
  std::map<ProcessorId, std::vector<Processor>> groups_;  // Those asked about so far. A group never changes.
};

}  // namespace debrief::detail

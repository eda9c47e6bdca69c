#pragma once

#include <debrief/profiling/mutex.h>
#include <debrief/runtime/node_info.h>

#include <map>

namespace debrief::detail {

class Cluster;

/// The processors of the other nodes. Thread-safe.
class RemoteProcessors {
 public:
  explicit RemoteProcessors(Cluster& cluster) : cluster_(cluster) {}

  /// Exchanges descriptions with the other nodes. Every node calls it once. Throws `UsageError`.
  void introduce(const NodeInfo& own);
  /// All the nodes, by id. Constant after `introduce`.
  const std::vector<NodeInfo>& nodes() const { return nodes_; }
  /// A random number that identifies the job. Constant after `introduce`.
  std::uint64_t job() const { return job_; }

  /// These two throw `UsageError` if there is no such processor.
  void check(ProcessorId processor);
  std::vector<Processor> members_of(ProcessorId processor);

 private:
  /// The members of a group. The first call for each group blocks for a round trip.
  const std::vector<Processor>& group(ProcessorId id);

  Cluster& cluster_;
  std::vector<NodeInfo> nodes_;
  std::uint64_t job_ = 0;
  Mutex mutex_;
  // The groups asked about so far. An entry is never changed or removed, so it can be read without the lock.
  std::map<ProcessorId, std::vector<Processor>> groups_ DEBRIEF_GUARDED_BY(mutex_);
};

}  // namespace debrief::detail

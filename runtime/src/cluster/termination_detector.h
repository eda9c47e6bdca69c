#pragma once

#include <debrief/runtime/runtime.h>

#include "cluster/survey.h"
#include "scheduler/activity.h"

namespace debrief::detail {

class Cluster;

/// The waits of `drain` and shutdown for the whole job. Each asks for surveys until one finds its condition.
/// Thread-safe.
class TerminationDetector {
 public:
  TerminationDetector(Cluster& cluster, Links& links, Activity& activity)
      : surveys(links, activity, [this] { return own_counts(); }), cluster_(cluster), activity_(activity) {}

  /// Tells the others that this node's shutdown has come to `CLOSING` or to `CANCELLING`.
  void announce(Stage stage);

  /// Whether every other node is shutting down or gone.
  bool are_all_closed() const;
  /// Tells the others that shutdown has claimed this node's unstarted operations. If all are shutting down,
  /// it then waits until they have done the same, so that no operation reports another's poison instead of
  /// the shutdown.
  void await_claims();

  /// Waits until every node is shutting down and nothing is running, ready or in transit. Returns false at
  /// the deadline, or if another node has begun cancelling and this one has not.
  bool await_quiet(Deadline deadline);
  /// Has the contract of `Runtime::drain_for`.
  DrainReport drain(Deadline deadline);

  /// The sum of `Peer::sent` or `Peer::received` over the nodes that are still in the job.
  std::uint64_t sum(std::atomic<std::uint64_t> Peer::*count) const;

  /// A count that rises whenever a message or the loss of a node may have caused work here.
  std::uint64_t remote_work() const { return remote_work_.load(); }
  /// Call it when this node is *swept*: shutdown found nothing pending here after `remote_work` returned
  /// `work_seen`. Returns true once every node is swept, or false if more work has arrived here.
  bool await_all_swept(std::uint64_t work_seen);

  /// Only the receiving thread calls it.
  void count_remote_work();

  Surveys surveys;

 private:
  using Test = std::function<bool()>;

  Surveys::Counts own_counts() const;
  /// Asks for surveys until one finds `condition`. It asks only while the cheap local test `is_worth_asking`
  /// holds. Returns false at the deadline, or once `gives_up` holds.
  bool await(Surveys::Condition condition, const Test& is_worth_asking, const Test& gives_up,
             Deadline deadline);
  /// Asks each node directly, so that one which is silent hides no other.
  void add_others_unfinished(DrainReport& report);

  Cluster& cluster_;
  Activity& activity_;
  std::atomic<std::uint64_t> remote_work_{1};
  std::atomic<std::uint64_t> swept_at_{0};  // The argument of the last `await_all_swept`, or zero.
};

}  // namespace debrief::detail

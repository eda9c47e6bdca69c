#pragma once

#include <debrief/runtime/runtime.h>

#include "cluster/calls.h"
#include "scheduler/activity.h"

namespace debrief::detail {

class Replier;

/// Finds out whether a condition, such as having no work, holds on all nodes at once. It asks every node in
/// two rounds. Suppose that the condition held on each node both times, and that the totals of messages sent
/// and received were equal and did not change. Then at some moment between the rounds it held everywhere,
/// with nothing in transit. Thread-safe.
class TerminationDetector {
 public:
  TerminationDetector(Cluster& cluster, std::size_t nodes)
      : cluster_(cluster), is_closed_(nodes), has_claimed_(nodes), open_peers_(nodes - 1) {}

  /// Tells the others how far this node's shutdown has come.
  void announce(Stage stage);
  /// False once `node` is shutting down or gone.
  bool is_open(NodeId node) const { return !is_closed_[node].load(); }

  /// Whether every other node is shutting down or gone.
  bool are_all_closed() const { return open_peers_.load() == 0; }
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

  // Only the receiving thread calls these.
  void count_remote_work();
  void on_stage(NodeId node, Stage stage);
  void on_claimed(NodeId node);
  void report_counts(const Replier& replier) const;

 private:
  struct NodeCounts {
    bool is_quiet = false;
    bool is_swept = false;
    std::uint64_t unfinished = 0;
    std::uint64_t sent = 0;
    std::uint64_t received = 0;
  };
  using Test = std::function<bool(const NodeCounts&)>;
  using Condition = std::function<bool()>;

  NodeCounts own_counts() const;
  /// Makes one round. Returns the total of messages sent, if every node passes `test` and as many have been
  /// received.
  std::optional<std::uint64_t> ask_each(const Test& test, Deadline deadline);
  /// Makes rounds until two in a row succeed and agree. A round begins only while the cheap local condition
  /// `is_worth_asking` holds. Returns false at the deadline, or once `gives_up` holds.
  bool await(const Test& test, const Condition& is_worth_asking, const Condition& gives_up,
             Deadline deadline);

  Cluster& cluster_;
  std::vector<std::atomic<bool>> is_closed_;
  std::vector<std::atomic<bool>> has_claimed_;
  std::atomic<std::size_t> open_peers_;
  std::atomic<Stage> furthest_{Stage::OPEN};  // The latest stage that another node has announced.
  std::atomic<std::uint64_t> remote_work_{1};
  std::atomic<std::uint64_t> swept_at_{0};  // The argument of the last `await_all_swept`, or zero.
};

}  // namespace debrief::detail

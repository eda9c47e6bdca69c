#pragma once

#include <debrief/runtime/runtime.h>

#include "cluster/calls.h"
#include "scheduler/activity.h"

namespace debrief::detail {

class Cluster;
class Replier;

/// Finds out whether something holds of the whole job. Each node is asked in turn, and then all again. If it
/// held of each both times, and the messages sent and received were as many and did not change, then there
/// was a moment in between when it held everywhere with nothing in transit. Thread-safe.
class TerminationDetector {
 public:
  TerminationDetector(Cluster& cluster, std::size_t nodes)
      : cluster_(cluster), is_closed_(nodes), has_claimed_(nodes), open_peers_(nodes - 1) {}

  /// Tells the others how far this node's shutdown has come.
  void announce(Stage stage);
  /// False once that node is shutting down or gone.
  bool is_open(NodeId node) const { return !is_closed_[node].load(); }

  bool are_all_closed() const { return open_peers_.load() == 0; }
  /// Returns when every node has called it, unless one is not shutting down yet.
  void await_claims();

  /// Returns whether every node is shutting down and nothing is running, ready or in transit. A node that is
  /// not cancelling yet gives up when another is.
  bool await_quiet(Deadline deadline);
  /// Has the contract of `Runtime::drain_for`.
  DrainReport drain(Deadline deadline);

  /// Over the nodes that are still in the job.
  std::uint64_t sum(std::atomic<std::uint64_t> Peer::*count) const;

  /// Rises whenever another node may have caused something here.
  std::uint64_t news() const { return news_.load(); }
  /// For a node that has had nothing pending since `news`. Returns true when that is so everywhere, or false
  /// when there is more news.
  bool await_all_swept(std::uint64_t news);

  // For the thread that is receiving.
  void count_news();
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
  /// The messages sent, if each node passes the test and as many have been received.
  std::optional<std::uint64_t> ask_each(const Test& test, Deadline deadline);
  /// Asks whenever `is_worth_asking`, which is cheap, holds.
  bool await(const Test& test, const Condition& is_worth_asking, const Condition& gives_up,
             Deadline deadline);

  Cluster& cluster_;
  std::vector<std::atomic<bool>> is_closed_;
  std::vector<std::atomic<bool>> has_claimed_;
  std::atomic<std::size_t> open_peers_;
  std::atomic<Stage> furthest_{Stage::OPEN};  // Among the others.
  std::atomic<std::uint64_t> news_{1};
  std::atomic<std::uint64_t> swept_at_{0};
};

}  // namespace debrief::detail

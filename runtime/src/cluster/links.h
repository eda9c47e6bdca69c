#pragma once

#include <debrief/runtime/config.h>
#include <debrief/transport.h>

#include <deque>
#include <mutex>

#include "base/thread_bans.h"
#include "scheduler/job.h"

namespace debrief::detail {

class Cluster;

/// Another node. What is posted to it is a `RemoteOperation`, and its backlog is of responses sent to its
/// callbacks.
class Peer final : public Destination {
 public:
  Peer(Cluster& its_cluster, NodeId node)
      : Destination(ProcessorId::make(node, ProcessorKind::GROUP, 0), 0), cluster(its_cluster) {}

  void post(Job& job, SchedulerThread& sender) override;
  bool has_unpaused_worker() const override { return !is_gone.load(); }

  Cluster& cluster;
  /// Set before anything that depends on the node is settled. So whoever adds to a table checks this under
  /// that table's lock, and nothing is left behind.
  std::atomic<bool> is_gone{false};
  std::atomic<bool> is_lost{false};  ///< Gone, and not because the job has ended.
  std::string fate;                  ///< A sentence, fixed once it is gone.

  /// Messages that can end a wait: before they are sent, and after they have been handled.
  alignas(no_false_sharing) std::atomic<std::uint64_t> sent{0};
  alignas(no_false_sharing) std::atomic<std::uint64_t> received{0};
};

/// The connections to the job's other nodes. Thread-safe.
class Links {
 public:
  /// Returns null if the settings make the process a job by itself. `before_finalize` is for MPI. Throws
  /// `UsageError`.
  static std::unique_ptr<transport::Transport> connect(const Config& config,
                                                       std::function<void()> before_finalize);

  Links(Cluster& cluster, std::unique_ptr<transport::Transport> transport);

  NodeId self() const { return self_; }
  std::size_t size() const { return peers_.size(); }
  transport::Transport& transport() const { return *transport_; }
  /// Leaves the job at once, as a process that died would. Nothing may use the transport afterwards.
  void abandon() { transport_.reset(); }

  Peer& peer(NodeId node) { return peers_[node]; }
  bool is_gone(NodeId node) const { return peers_.at(node).is_gone.load(); }
  bool is_lost(NodeId node) const { return peers_[node].is_lost.load(); }
  /// Throws `NodeLostError`, or `UsageError` if the job has ended.
  [[noreturn]] void throw_gone(NodeId node) const;

  /// Calls `visit(NodeId)` for each other node that is not gone.
  template <class Visit>
  void for_each_present(Visit&& visit) const {
    for (NodeId node = 0; node < size(); ++node) {
      if (node != self_ && !is_gone(node)) visit(node);
    }
  }

  /// Keeps the queue to that node bounded. The caller holds no lock. A thread that is handling a message must
  /// not wait for another, so it returns at once.
  void await_room(NodeId node) const {
    if (!ClientCodeBan::is_in_force()) transport_->await_room(node);
  }

 private:
  std::unique_ptr<transport::Transport> transport_;
  const NodeId self_;
  std::deque<Peer> peers_;  // By node. This one's own is never used.
};

}  // namespace debrief::detail

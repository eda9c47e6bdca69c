#pragma once

#include <debrief/runtime/config.h>
#include <debrief/transport.h>

#include <deque>

#include "base/thread_bans.h"
#include "cluster/request_cache.h"
#include "scheduler/job.h"

namespace debrief::detail {

class Cluster;

/// Another node, as a `Destination`. Only a `RemoteOperation` may be posted to it. Its backlog counts the
/// responses that were sent to that node's callbacks.
class Peer final : public Destination {
 public:
  Peer(Cluster& its_cluster, NodeId node)
      : Destination(ProcessorId::make(node, ProcessorKind::GROUP, 0), 0), cluster(its_cluster) {}

  void post(Job& job, SchedulerThread& sender) override;
  bool has_unpaused_worker() const override { return !is_gone.load(); }

  Cluster& cluster;
  /// Set before anything that depends on the node is settled. Code that adds to a table must check it under
  /// that table's lock, so that no entry is added after the table has been cleared.
  std::atomic<bool> is_gone{false};
  std::atomic<bool> is_lost{false};  ///< Gone, and not because the job has ended.
  std::string gone_reason;  ///< A sentence for the user. It is written once, before `is_gone` is set.

  alignas(no_false_sharing) SentRequestCache sent_requests;
  alignas(no_false_sharing) ReceivedRequestCache received_requests;

  /// Counts of the messages that can end a wait. Each is counted before it is sent, and after it has been
  /// handled.
  alignas(no_false_sharing) std::atomic<std::uint64_t> sent{0};
  alignas(no_false_sharing) std::atomic<std::uint64_t> received{0};
};

/// The connections to the job's other nodes. Thread-safe.
class Links {
 public:
  /// Connects to the job's other processes. Returns null if the settings make this process a job by itself.
  /// `before_finalize` is called if the application calls `MPI_Finalize` while connected. Throws
  /// `UsageError`.
  static std::unique_ptr<transport::Transport> connect(const Config& config,
                                                       std::function<void()> before_finalize);

  Links(Cluster& cluster, std::unique_ptr<transport::Transport> transport);

  NodeId self() const { return self_; }
  std::size_t size() const { return peers_.size(); }
  transport::Transport& transport() const { return *transport_; }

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

  /// Blocks while the send queue to `node` is too long. The caller must hold no lock. The receiving thread
  /// must not block, so there it returns at once.
  void await_room(NodeId node) const {
    if (!ClientCodeBan::is_in_force()) transport_->await_room(node);
  }

 private:
  const std::unique_ptr<transport::Transport> transport_;
  const NodeId self_;
  std::deque<Peer> peers_;  // By node id. This node's entry is unused.
};

}  // namespace debrief::detail

#pragma once

#include <debrief/profiling/mutex.h>

#include <thread>

#include "base/thread_bans.h"
#include "cluster/all_gather.h"
#include "cluster/calls.h"
#include "cluster/clock_sync.h"
#include "cluster/hosted_operations.h"
#include "cluster/job_meter.h"
#include "cluster/job_standstill.h"
#include "cluster/remote_deliveries.h"
#include "cluster/remote_events.h"
#include "cluster/remote_pins.h"
#include "cluster/remote_processors.h"
#include "cluster/remote_reader.h"
#include "cluster/remote_requests.h"
#include "cluster/termination_detector.h"
#include "operations/thread_state.h"
#include "transfers/transfer_operation.h"
#include "watchdog/watchdog.h"

namespace debrief::detail {

/// The parts of this node that other nodes' messages act on.
struct LocalParts {
  const Config& config;
  const NodeRank self;
  Scheduler& scheduler;
  EventTable& events;
  DeliveryParts& delivery;
  Operations& operations;
  const Memories& memories;
  Transfers& transfers;
  Barriers& barriers;
  const WatchedParts& watched;
  const Watchdog& watchdog;
  JobMeter* meter;  ///< Null if the meter is off.
};

/// Everything that a node needs in a job of several nodes. It passes each message to the member that handles
/// it, and tells the members when a node has gone.
///
/// Messages are handled one at a time, on the transport's thread or on an idle thread that polls. Whichever
/// does so is called the *receiving thread*. It must not block, or run the client's code.
class Cluster final : private transport::Receiver, private IdlePoller {
 public:
  Cluster(const LocalParts& parts, std::unique_ptr<transport::Transport> transport);
  ~Cluster() = default;

  /// Begins to receive, and returns when the nodes know each other. `own` describes this one. Throws
  /// `UsageError`.
  void start(const NodeInfo& own);
  /// For a node that could not start, at whatever point. Call it while the local parts still exist. The other
  /// nodes see this one as lost.
  void abandon();
  /// Disconnects at the end of shutdown, once no node has anything pending. Returns when nothing more can
  /// arrive.
  void stop();

  /// Disconnects at once. The other nodes see this one as lost, and it can then shut down alone.
  void leave();

  /// Has the contract of `Runtime::on_node_lost`.
  void watch_losses(std::function<void(NodeId)> function);
  /// Whether `peer` has gone, and every request, operation and call that depended on it has been settled.
  bool has_settled_loss_of(NodeId peer) const { return is_loss_settled_[peer].load(); }

  const LocalParts local;
  Links links;
  Calls calls{links};
  AwaitingRegistration unregistered;
  RemoteRequestTable remote_requests{links};
  HostedOperations hosted{*this};
  RemoteDeliveries deliveries{*this};
  RemoteEvents remote_events{links, local.events.origins()};
  RemotePins pins{local.memories, links.size()};
  RemoteInstanceReader reader{*this};
  JobStages stages{links, local.scheduler.activity};
  TerminationDetector termination{*this, links, local.scheduler.activity};
  AllGather all_gather{links, local.scheduler.activity, stages};
  RemoteProcessors processors{*this};
  ClockSync clock{*this};
  JobWatch watch{*this};

 private:
  /// Marks the thread as receiving: it bans the client's code, and hides the thread's state, since a worker
  /// or a thread inside a call may be polling.
  class Receiving {
   public:
    Receiving() = default;
    Receiving(const Receiving&) = delete;
    Receiving& operator=(const Receiving&) = delete;
    ~Receiving() { current_thread = saved_thread_; }

   private:
    const ClientCodeBan ban_{};
    SchedulerThread* const saved_thread_ = std::exchange(current_thread, nullptr);
  };

  /// Consecutive `Effect::WORK` messages from one node, which share one `Caller`.
  struct Batch {
    Batch(NodeId sender, ThreadStates& threads) : from(sender), caller(threads) {}

    const NodeId from;
    std::uint64_t messages = 0;
    const Receiving receiving{};
    const Caller caller;
  };

  void receive(transport::Peer from, transport::Bytes frame) override;
  void end_batch() override;
  void lose(transport::Peer peer, std::string_view cause) override;
  std::byte* place_block(transport::Peer from, std::uint64_t key, std::size_t bytes) override {
    return reader.place_block(from, key, bytes);
  }
  void poll() override { links.transport().poll(); }

  void receive_flat(NodeId from, ByteSpan frame);
  void dispatch(const Incoming& incoming);
  void on_stage(const Incoming& incoming);
  void on_stopped(NodeId peer);
  /// Mends the tree, once a loss has been settled.
  void move_in_tree();
  /// Treats `peer` as lost, here and on all the other nodes.
  void give_up(NodeId peer, std::string gone_reason);
  /// Settles all that depends on `peer`. `is_lost` is false if it has shut down in order.
  void on_node_gone(NodeId peer, std::string gone_reason, bool is_lost);
  /// Calls `watcher` later, on the utility processor.
  void report_loss(NodeId peer, const std::function<void(NodeId)>& watcher, ThreadState& thread) const;
  /// Does the periodic work: sends receipts, frees hosted operations, releases what has waited too long for a
  /// registration, and synchronizes the clock.
  void run_timer_thread();
  void stop_timer_thread();
  /// Drops every peer, and returns when nothing more can arrive.
  void disconnect();

  // Only the receiving thread uses these.
  std::optional<Batch> batch_;
  Timestamp reached_ = 0;  // `Clock` is known to have reached this time.

  std::vector<std::atomic<bool>> is_loss_settled_;
  std::atomic<bool> is_disconnecting_{false};
  Mutex mutex_;
  std::condition_variable stopping_;
  bool is_stopping_ DEBRIEF_GUARDED_BY(mutex_) = false;
  std::vector<NodeId> losses_ DEBRIEF_GUARDED_BY(mutex_);
  // A deque, because posted jobs refer to its elements.
  std::deque<std::function<void(NodeId)>> watchers_ DEBRIEF_GUARDED_BY(mutex_);
  std::thread timer_thread_;
};

/// Carries out another node's call, and replies.
void serve(Cluster& cluster, const Incoming& call);

}  // namespace debrief::detail

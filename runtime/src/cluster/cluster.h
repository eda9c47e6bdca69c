#pragma once

#include <thread>

#include "base/thread_bans.h"
#include "cluster/all_gather.h"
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
  JobMeter* meter;  ///< Null if it is off.
};

/// A node's part in a job of several. It hands each message to the member whose business that is, on the
/// transport's thread or on an idle one, and tells them all when a node has gone.
class Cluster final : private transport::Receiver, private IdlePoller {
 public:
  Cluster(const LocalParts& parts, std::unique_ptr<transport::Transport> transport);
  ~Cluster() = default;

  /// Begins to receive, and returns when the nodes know each other. `own` describes this one. Throws
  /// `UsageError`.
  void start(const NodeInfo& own);
  /// For when every node has been swept. Returns when nothing more can arrive.
  void stop();

  /// Has the others lose this node, which can then shut down by itself.
  void leave();

  /// Has the contract of `Runtime::on_node_lost`.
  void watch_losses(std::function<void(NodeId)> function);
  /// Whether all that depended on the node has been settled.
  bool has_settled_loss_of(NodeId peer) const { return is_loss_settled_[peer].load(); }

  const LocalParts local;
  Links links;
  Calls calls{links};
  AwaitingRegistration unregistered;
  RemoteRequestTable remote_requests{links};
  HostedOperations hosted{*this};
  RemoteDeliveries deliveries{*this};
  RemoteEvents remote_events{links};
  RemotePins pins{local.memories, links.size()};
  RemoteInstanceReader reader{*this};
  TerminationDetector termination{*this, links.size()};
  AllGather all_gather;
  RemoteProcessors processors{*this};
  ClockSync clock{*this};
  JobWatch watch{*this};

 private:
  /// Makes the thread an outside one that is in no call, whatever it was doing when it was lent.
  class Receiving {
   public:
    Receiving() = default;
    Receiving(const Receiving&) = delete;
    Receiving& operator=(const Receiving&) = delete;
    ~Receiving() { current_thread = lender_; }

   private:
    const ClientCodeBan ban_;
    SchedulerThread* const lender_ = std::exchange(current_thread, nullptr);
  };

  /// A run of messages that are work, which share one call into the runtime.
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
  void poll() override { links.transport().poll(); }

  void dispatch(const Incoming& incoming);
  void on_stage(NodeId peer, Stage stage);
  void give_up(NodeId peer, std::string fate);
  void on_node_gone(NodeId peer, std::string fate, bool is_lost);
  void report_loss(NodeId peer, const std::function<void(NodeId)>& watcher, ThreadState& thread) const;
  /// The loop of the timer thread, which does the periodic work: receipts, overdue registrations and the
  /// clock.
  void run_timer_thread();
  void stop_timer_thread();

  // For the thread that is receiving.
  std::optional<Batch> batch_;
  Timestamp reached_ = 0;  // The clock is known to be this far.

  std::vector<std::atomic<bool>> is_loss_settled_;
  std::mutex mutex_;
  std::condition_variable stopping_;
  bool is_stopping_ = false;
  std::vector<NodeId> losses_;
  std::deque<std::function<void(NodeId)>> watchers_;
  std::thread timer_thread_;
};

/// Carries out another node's call, and replies.
void serve(Cluster& cluster, const Incoming& call);
}  // namespace debrief::detail

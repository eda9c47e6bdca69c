#pragma once

#include <thread>

#include "cluster/census.h"
#include "cluster/clock_sync.h"
#include "cluster/deliveries.h"
#include "cluster/gathering.h"
#include "cluster/guests.h"
#include "cluster/loans.h"
#include "cluster/machine.h"
#include "cluster/mirrors.h"
#include "cluster/pins.h"
#include "cluster/turnstile.h"
#include "core/thread_state.h"

namespace debrief::detail {

class Node;

/// A node's part in a job of several. It hands each message to the member whose business that is, on the
/// transport's thread or on an idle one, and tells them all when a node has gone.
class Cluster final : private transport::Receiver, private Pastime {
 public:
  /// Connects to the others, or returns null if there are none. Of the node, only the settings and the
  /// watchdog exist yet.
  static std::unique_ptr<Cluster> join(Node& node);

  Cluster(Node& its_node, std::unique_ptr<transport::Transport> transport);
  ~Cluster() = default;

  /// Begins to receive, and returns when the nodes know each other. Throws `UsageError`.
  void start();
  /// For when every node has been swept. Returns when nothing more can arrive.
  void stop();

  /// Has the others lose this node, which can then shut down by itself.
  void leave();

  /// Has the contract of `Runtime::on_node_lost`.
  void watch_losses(std::function<void(NodeId)> function);
  /// Whether all that depended on the node has been settled.
  bool has_parted_with(NodeId peer) const { return has_parted_[peer].load(); }

  Node& node;
  Links links;
  Calls calls{links};
  Held held;
  Loans loans{links};
  Guests guests{links, held};
  Deliveries deliveries{links, held};
  Mirrors mirrors{links};
  Pins pins{links.size()};
  Turnstile turnstile{links.self()};
  Census census{*this, links.size()};
  Gathering gathering;
  Machine machine{*this};
  ClockSync clock{*this};

 private:
  /// Makes the thread an outside one that is in no call, whatever it was doing when it was lent.
  class Receiving {
   public:
    Receiving() { Links::is_receiving = true; }
    Receiving(const Receiving&) = delete;
    Receiving& operator=(const Receiving&) = delete;
    ~Receiving() {
      Links::is_receiving = false;
      ThreadState::current = lender_;
    }

   private:
    ThreadState* const lender_ = std::exchange(ThreadState::current, nullptr);
  };

  /// A run of messages that are work, which share one call into the runtime.
  struct Batch {
    explicit Batch(NodeId sender) : from(sender) {}

    const NodeId from;
    std::uint64_t messages = 0;
    const Receiving receiving{};
    const Caller caller{};
  };

  void receive(transport::Peer from, transport::Bytes frame) override;
  void end_batch() override;
  void lose(transport::Peer peer, std::string_view cause) override;
  void pass_a_moment() override { links.transport().poll(); }

  void dispatch(const Incoming& incoming);
  void on_stage(NodeId peer, Stage stage);
  void give_up(NodeId peer, std::string fate);
  void part_with(NodeId peer, std::string fate, bool is_lost);
  void report_loss(NodeId peer, const std::function<void(NodeId)>& watcher, ThreadState& thread) const;
  /// The keeper's loop, for what is done by the clock.
  void keep();
  void stop_keeping();

  // For the thread that is receiving.
  std::optional<Batch> batch_;
  Timestamp reached_ = 0;  // The clock is known to be this far.

  std::vector<std::atomic<bool>> has_parted_;
  std::mutex mutex_;
  std::condition_variable stopping_;
  bool is_stopping_ = false;
  std::vector<NodeId> losses_;
  std::deque<std::function<void(NodeId)>> watchers_;
  std::thread keeper_;
};

/// Carries out another node's call, and replies.
void serve(Cluster& cluster, const Incoming& call);
/// The same for two calls of another node's watchdog.
void serve_standstill(Node& node, const Replier& replier);
void serve_remedy(const Incoming& call, const Replier& replier, ThreadState& thread);

}  // namespace debrief::detail

#include <fmt/format.h>
#include <pthread.h>

#include "cluster/wire.h"
#include "core/shutdown.h"
#include "events/propagation.h"
#include "scheduler/chore.h"

namespace debrief::detail {
namespace {

using namespace std::chrono_literals;

constexpr Duration first_sync_interval = 20ms;
constexpr Duration longest_sync_interval = 1s;
constexpr Duration keeping_interval = 100ms;

}  // namespace

std::unique_ptr<Cluster> Cluster::join(Node& node) {
  Watchdog::Wait watched(node.watchdog,
                         "the Runtime is still waiting for the job's other processes to create theirs; "
                         "DEBRIEF_TRANSPORT=none makes a process a job by itself");
  auto transport = Links::connect(node.config, [&node] { shutdown(node, {}); });
  return transport ? std::make_unique<Cluster>(node, std::move(transport)) : nullptr;
}

Cluster::Cluster(Node& its_node, std::unique_ptr<transport::Transport> transport)
    : node(its_node),
      links(std::move(transport)),
      held(node.config.node_timeout),
      gathering(links, node.activity, census),
      has_parted_(links.size()) {}

void Cluster::start() {
  try {
    links.transport().start(*this);
    node.nodes = machine.introduce(node.nodes.front());
    clock.start();
    keeper_ = std::thread([this] { keep(); });
  } catch (...) {
    links.abandon();  // Now, while the rest of the node exists.
    JobClock::leave();
    throw;
  }
  pthread_setname_np(keeper_.native_handle(), "dbf-keeper");
  node.activity.pastime = this;
}

void Cluster::stop_keeping() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  stopping_.notify_one();
  if (keeper_.joinable()) keeper_.join();
  node.activity.pastime = nullptr;
}

void Cluster::leave() {
  stop_keeping();
  links.for_each_present([this](NodeId peer) { links.transport().drop(peer); });
  links.transport().close();
  links.for_each_present([this](NodeId peer) {
    part_with(peer, fmt::format("node {} was lost: this node left the job", peer), true);
  });
  held.review(true);
}

void Cluster::stop() {
  stop_keeping();
  census.announce(Stage::STOPPED);
  links.transport().close();
  links.for_each_present([this](NodeId peer) { on_stage(peer, Stage::STOPPED); });
  JobClock::leave();
}

void Cluster::keep() {
  Duration sync_interval = first_sync_interval;
  Deadline next_sync = deadline_after(sync_interval);
  std::unique_lock lock(mutex_);
  while (
      !stopping_.wait_for(lock, std::min(sync_interval, keeping_interval), [this] { return is_stopping_; })) {
    lock.unlock();
    deliveries.send_receipts();
    // Once a node is shutting down and quiet, there is nobody left to register anything.
    held.review(node.activity.stage() != Stage::OPEN && node.activity.is_quiet());
    if (has_passed(next_sync)) {
      clock.update();
      sync_interval = std::min(2 * sync_interval, longest_sync_interval);
      next_sync = deadline_after(sync_interval);
    }
    lock.lock();
  }
}

void Cluster::receive(transport::Peer from, transport::Bytes frame) {
  if (links.is_gone(from)) return;
  Unpacked unpacked(frame);
  const Incoming incoming{from, unpacked.root<messages::Message>(), unpacked.tail()};
  if (const Timestamp sent = incoming.message.getTime(); sent > reached_) reached_ = JobClock::reach(sent);
  trace_message(MessageKind::RUNTIME_RECEIVE, incoming.message, from, frame.size());
  if (!incoming.message.getIsWork()) {
    end_batch();  // Or the node would never look quiet to a call that asks.
    const Receiving receiving;
    return dispatch(incoming);
  }
  if (!batch_) batch_.emplace(from);
  ++batch_->messages;
  dispatch(incoming);
}

void Cluster::end_batch() {
  if (!batch_) return;
  Peer& peer = links.peer(batch_->from);
  const std::uint64_t messages = batch_->messages;
  batch_.reset();
  census.count_news();
  peer.received += messages;
}

void Cluster::dispatch(const Incoming& incoming) {
  using messages::Message;
  switch (incoming.message.which()) {
    case Message::LAUNCH:
      return guests.on_launch(incoming, *ThreadState::current);
    case Message::REPORT:
      return loans.on_report(incoming, *ThreadState::current);
    case Message::DELIVERY:
      return deliveries.on_delivery(incoming, *ThreadState::current);
    case Message::RECEIPT:
      return deliveries.on_receipt(incoming, *ThreadState::current);
    case Message::SUBSCRIBE:
      return mirrors.on_subscribe(incoming, *ThreadState::current);
    case Message::FIRED:
      return mirrors.on_fired(incoming, *ThreadState::current);
    case Message::CALL:
      return serve(*this, incoming);
    case Message::REPLY:
      return calls.on_reply(incoming);
    case Message::CONTRIBUTION:
      return gathering.on_contribution(incoming);
    case Message::STAGE:
      return on_stage(incoming.from, static_cast<Stage>(incoming.message.getStage()));
    case Message::HAS_CLAIMED:
      return census.on_claimed(incoming.from);
    case Message::LOST:
      return give_up(incoming.message.getLost(), std::string(text_of(incoming.tail)));
  }
  throw DecodeError("a message is of no known kind");
}

void Cluster::on_stage(NodeId peer, Stage stage) {
  if (stage == Stage::STOPPED)
    part_with(peer, fmt::format("node {} cannot be asked: the job has shut down", peer), false);
  census.on_stage(peer, stage);
}

void Cluster::lose(transport::Peer peer, std::string_view cause) {
  const Receiving receiving;
  give_up(peer, fmt::format("node {} was lost: {}", peer, cause));
}

// The others give it up too, and before they hear anything else from here. So the nodes that still talk to
// each other agree on who is in the job, even if only one connection has failed.
void Cluster::give_up(NodeId peer, std::string fate) {
  if (links.is_gone(peer)) return;
  links.transport().drop(peer);
  links.for_each_present([&](NodeId other) {
    if (other == peer) return;
    Outgoing message(other, Effect::NONE);
    message->setLost(peer);
    message.send(links, bytes_of(std::string_view(fate)));
  });
  warn(fate);
  part_with(peer, std::move(fate), true);
}

void Cluster::part_with(NodeId peer, std::string fate, bool is_lost) {
  Peer& link = links.peer(peer);
  link.fate = std::move(fate);
  link.is_lost = is_lost;
  link.is_gone = true;
  {
    const Caller caller;
    Propagation propagation(caller.thread(), {});
    loans.part_with(peer, propagation);
    deliveries.part_with(peer, caller.thread());
    guests.part_with(peer, propagation);
    mirrors.part_with(peer, propagation);
    pins.part_with(peer, propagation);
    calls.part_with(peer);
    propagation.run();
    if (const std::lock_guard lock(mutex_); is_lost && !is_stopping_) {
      losses_.push_back(peer);
      for (const auto& watcher : watchers_) report_loss(peer, watcher, caller.thread());
    }
  }
  if (is_lost) census.count_news();
  has_parted_[peer] = true;
  census.on_stage(peer, Stage::CLOSING);
  census.on_claimed(peer);
}

void Cluster::watch_losses(std::function<void(NodeId)> function) {
  const Caller caller;
  const std::lock_guard lock(mutex_);
  if (node.activity.stage() >= Stage::CANCELLING) return;
  const auto& watcher = watchers_.emplace_back(std::move(function));
  for (const NodeId peer : losses_) report_loss(peer, watcher, caller.thread());
}

void Cluster::report_loss(NodeId peer, const std::function<void(NodeId)>& watcher,
                          ThreadState& thread) const {
  post_chore(node.processors.find(node.nodes[node.id].utility), thread,
             [peer, &watcher](ThreadState& utility) {
               try {
                 watcher(peer);
               } catch (...) {
                 utility.node.log.warn(Log::FAILED_CALLBACK, [] {
                   return "a function given to on_node_lost threw " + in_quotes(describe_current_exception());
                 });
               }
             });
}

}  // namespace debrief::detail

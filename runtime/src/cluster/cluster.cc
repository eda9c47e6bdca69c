#include <fmt/format.h>
#include <pthread.h>

#include "cluster/flat_messages.h"
#include "cluster/wire.h"
#include "events/propagation.h"
#include "scheduler/post_function.h"

namespace debrief::detail {
namespace {

using namespace std::chrono_literals;

constexpr Duration first_sync_interval = 20ms;
constexpr Duration longest_sync_interval = 1s;
constexpr Duration timer_interval = 100ms;

}  // namespace

// NOLINTNEXTLINE(modernize-pass-by-value): it holds only references, so moving it would gain nothing.
Cluster::Cluster(const LocalParts& parts, std::unique_ptr<transport::Transport> transport)
    : local(parts),
      links(*this, std::move(transport)),
      unregistered(local.operations.threads, local.config.node_timeout),
      is_loss_settled_(links.size()) {}

void Cluster::start(const NodeInfo& own) {
  links.transport().start(*this);
  processors.introduce(own);
  clock.start();
  timer_thread_ = std::thread([this] { run_timer_thread(); });
  pthread_setname_np(timer_thread_.native_handle(), "dbf-timer");
  local.scheduler.activity.idle_poller = this;
}

void Cluster::stop_timer_thread() {
  {
    const MutexLock lock(mutex_);
    is_stopping_ = true;
  }
  stopping_.notify_one();
  if (timer_thread_.joinable()) timer_thread_.join();
  local.scheduler.activity.idle_poller = nullptr;
}

void Cluster::disconnect() {
  stop_timer_thread();
  is_disconnecting_ = true;
  links.for_each_present([this](NodeId peer) { links.transport().drop(peer); });
  links.transport().close();
}

void Cluster::abandon() {
  disconnect();
  JobClock::leave();
}

void Cluster::leave() {
  disconnect();
  links.for_each_present([this](NodeId peer) {
    on_node_gone(peer, fmt::format("node {} was lost: this node left the job", peer), true);
  });
  move_in_tree();
  unregistered.review(true);
}

void Cluster::stop() {
  stop_timer_thread();
  // These are not flushed, so each travels with the frame that closes its connection.
  links.for_each_present([this](NodeId peer) {
    Outgoing message(peer, Effect::NONE);
    message->initStage().setHasStopped(true);
    message.queue(links);
  });
  links.transport().close();
  links.for_each_present([this](NodeId peer) { on_stopped(peer); });
  JobClock::leave();
}

void Cluster::run_timer_thread() {
  Duration sync_interval = first_sync_interval;
  Deadline next_sync = deadline_after(sync_interval);
  const auto is_stopping = [this] {
    mutex_.assume_held();
    return is_stopping_;
  };
  MutexLock lock(mutex_);
  while (!stopping_.wait_for(lock, std::min(sync_interval, timer_interval), is_stopping)) {
    lock.unlock();
    deliveries.send_receipts();
    hosted.free_ended();
    // Once a node is shutting down and quiet, there is nobody left to register anything.
    unregistered.review(local.scheduler.activity.stage() != Stage::OPEN &&
                        local.scheduler.activity.is_quiet());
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
  if (is_flat(frame)) return receive_flat(from, frame);
  Unpacked unpacked(frame);
  const Incoming incoming{from, unpacked.root<messages::Message>(), unpacked.tail()};
  if (const Timestamp sent = incoming.message.getTime(); sent > reached_) reached_ = JobClock::reach(sent);
  trace_message(trace_host_receive, incoming.message, from, frame.size());
  if (!incoming.message.getIsWork()) {
    // An open batch counts as running work, so a call that asks whether this node is quiet would never find
    // it so.
    end_batch();
    const Receiving receiving;
    return dispatch(incoming);
  }
  if (!batch_) batch_.emplace(from, local.operations.threads);
  ++batch_->messages;
  dispatch(incoming);
}

void Cluster::receive_flat(NodeId from, ByteSpan frame) {
  const auto header = FlatReader(frame).take<FlatHeader>();
  if (header.time > reached_) reached_ = JobClock::reach(header.time);
  trace_host_receive(trace_tag_of(header), from, frame.size());
  if (!batch_) batch_.emplace(from, local.operations.threads);
  ++batch_->messages;
  if (header.kind == FlatHeader::LAUNCH) return hosted.on_launch(from, frame, batch_->caller.thread());
  if (header.kind == FlatHeader::REPORT)
    return remote_requests.on_report(from, frame, batch_->caller.thread());
  throw DecodeError("a message is of no known kind");
}

void Cluster::end_batch() {
  if (!batch_) return;
  Peer& peer = links.peer(batch_->from);
  const std::uint64_t messages = batch_->messages;
  batch_.reset();
  termination.count_remote_work();
  peer.received += messages;
}

void Cluster::dispatch(const Incoming& incoming) {
  using messages::Message;
  switch (incoming.message.which()) {
    case Message::DELIVERY:
      return deliveries.on_delivery(incoming, *ThreadState::current());
    case Message::RECEIPT:
      return deliveries.on_receipt(incoming, *ThreadState::current());
    case Message::SUBSCRIBE:
      return remote_events.on_subscribe(incoming, *ThreadState::current());
    case Message::FIRED:
      return remote_events.on_fired(incoming, *ThreadState::current());
    case Message::CALL:
      return serve(*this, incoming);
    case Message::REPLY:
      return calls.on_reply(incoming);
    case Message::VALUES:
      return all_gather.on_values(incoming);
    case Message::STAGE:
      return on_stage(incoming);
    case Message::SURVEY:
      return termination.surveys.on_message(incoming);
    case Message::LOST:
      return give_up(incoming.message.getLost(), std::string(text_of(incoming.tail)));
  }
  throw DecodeError("a message is of no known kind");
}

void Cluster::on_stage(const Incoming& incoming) {
  if (incoming.message.getStage().getHasStopped()) return on_stopped(incoming.from);
  stages.on_stage(incoming);
  all_gather.on_closing();
}

void Cluster::on_stopped(NodeId peer) {
  on_node_gone(peer, fmt::format("node {} cannot be asked: the job has shut down", peer), false);
  stages.on_one_stopped();
}

void Cluster::move_in_tree() {
  const TreePlace place(links);
  // A new neighbour must get the values that this side has shared before it hears that this side has closed.
  all_gather.move_to(place);
  stages.move_to(place);
  termination.surveys.move_to(place);
}

void Cluster::lose(transport::Peer peer, std::string_view cause) {
  const Receiving receiving;
  give_up(peer, fmt::format("node {} was lost: {}", peer, cause));
}

// The other nodes are told to drop `peer` too, before they get any other message from this one. So the nodes
// that are still connected agree on who is in the job, even if only one connection has failed.
void Cluster::give_up(NodeId peer, std::string gone_reason) {
  // The first peer that this node drops tells the others, which then hang up on it. To report those as lost
  // would turn the peers that are still connected against them.
  if (is_disconnecting_ || links.is_gone(peer)) return;
  links.transport().drop(peer);
  links.for_each_present([&](NodeId other) {
    if (other == peer) return;
    Outgoing message(other, Effect::NONE);
    message->setLost(peer);
    message.send(links, bytes_of(std::string_view(gone_reason)));
  });
  warn(gone_reason);
  on_node_gone(peer, std::move(gone_reason), true);
  move_in_tree();
}

void Cluster::on_node_gone(NodeId peer, std::string gone_reason, bool is_lost) {
  Peer& link = links.peer(peer);
  link.gone_reason = std::move(gone_reason);
  link.is_lost = is_lost;
  link.is_gone = true;
  {
    const Caller caller(local.operations.threads);
    Propagation propagation(caller.thread(), {});
    remote_requests.on_node_gone(peer, propagation);
    deliveries.on_node_gone(peer, caller.thread());
    hosted.on_node_gone(peer, propagation);
    remote_events.on_node_gone(peer, propagation);
    pins.on_node_gone(peer, propagation);
    calls.on_node_gone(peer);
    propagation.run();
    if (const MutexLock lock(mutex_); is_lost && !is_stopping_) {
      losses_.push_back(peer);
      for (const auto& watcher : watchers_) report_loss(peer, watcher, caller.thread());
    }
  }
  if (is_lost) termination.count_remote_work();
  is_loss_settled_[peer] = true;
}

void Cluster::watch_losses(std::function<void(NodeId)> function) {
  const Caller caller(local.operations.threads);
  const MutexLock lock(mutex_);
  if (local.scheduler.activity.stage() >= Stage::CANCELLING) return;
  const auto& watcher = watchers_.emplace_back(std::move(function));
  for (const NodeId peer : losses_) report_loss(peer, watcher, caller.thread());
}

void Cluster::report_loss(NodeId peer, const std::function<void(NodeId)>& watcher,
                          ThreadState& thread) const {
  post_function(local.scheduler.processors.find(processors.nodes()[links.self()].utility), thread,
                [peer, &watcher](ThreadState& utility) {
                  try {
                    watcher(peer);
                  } catch (...) {
                    utility.scheduler.log.warn(Log::FAILED_CALLBACK, [] {
                      return "a function given to on_node_lost threw " +
                             in_quotes(describe_current_exception());
                    });
                  }
                });
}

}  // namespace debrief::detail

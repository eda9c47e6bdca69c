#include <fmt/format.h>

#include "cluster/wire.h"
#include "events/propagation.h"

namespace debrief::detail {
namespace {

constexpr std::size_t triggered_kept = 65536;

/// Tells another node when an event of this one fires. It owns itself.
class Subscriber final : public Waiter {
 public:
  Subscriber(Links& links, NodeId node, EventId event) : links_(links), node_(node), event_(event) {}

  void fired(bool poisoned, Propagation& propagation) override {
    const std::unique_ptr<Subscriber> self(this);
    Outgoing message(node_, Effect::WORK);
    auto out = message->initFired();
    out.setEvent(event_.id);
    out.setIsPoisoned(poisoned);
    if (poisoned) out.setOrigin(to_wire(propagation.thread().events.origins().of(event_)));
    out.setCause(propagation.cause().id);
    message.send(links_);
  }
  bool is_relay() const override { return true; }

 private:
  Links& links_;
  const NodeId node_;
  const EventId event_;
};

}  // namespace

EventState RemoteEvents::known(EventId event) const {
  if (triggered_.contains(event.id)) return EventState::TRIGGERED;
  const auto of_node = poisoned_.find(event.node());
  return of_node != poisoned_.end() && of_node->second.contains(event) ? EventState::POISONED
                                                                       : EventState::PENDING;
}

void RemoteEvents::remember(EventId event, bool poisoned) {
  if (known(event) != EventState::PENDING) return;
  if (poisoned) return poisoned_[event.node()].insert(event);
  triggered_.insert(event.id);
  triggered_in_order_.push_back(event.id);
  if (triggered_in_order_.size() <= triggered_kept) return;
  triggered_.erase(triggered_in_order_.front());
  triggered_in_order_.pop_front();
}

EventState RemoteEvents::state(EventId event) {
  const MutexLock lock(mutex_);
  const EventState state = known(event);
  if (state != EventState::PENDING || !links_.is_gone(event.node())) return state;
  // If the event's node shut down in order, the event did fire, but this node cannot learn how. A client that
  // asks gets an error instead of a guess.
  if (!links_.is_lost(event.node()) && ThreadState::current() == nullptr) links_.throw_gone(event.node());
  origins_.note(event, links_.peer(event.node()).gone_reason);
  return EventState::POISONED;
}

void RemoteEvents::learn(EventId event, bool poisoned) {
  const MutexLock lock(mutex_);
  remember(event, poisoned);
}

bool RemoteEvents::add_waiter(EventId event, Waiter& waiter) {
  {
    const MutexLock lock(mutex_);
    if (known(event) != EventState::PENDING || links_.is_gone(event.node())) return false;
    const auto [entry, is_new] = subscriptions_.try_emplace(event.id);
    entry->second.members.insert(&waiter);
    entry->second.waiters.push(waiter);
    if (!is_new) return true;
  }
  Outgoing message(event.node(), Effect::WORK);
  message->setSubscribe(event.id);
  message.send(links_);
  return true;
}

bool RemoteEvents::remove_waiter(EventId event, Waiter& waiter) {
  const MutexLock lock(mutex_);
  const auto found = subscriptions_.find(event.id);
  return found != subscriptions_.end() && found->second.members.erase(&waiter) != 0 &&
         found->second.waiters.remove(waiter);
}

void RemoteEvents::on_subscribe(const Incoming& incoming, ThreadState& thread) const {
  const EventId event{incoming.message.getSubscribe()};
  Subscriber& subscriber = *std::make_unique<Subscriber>(links_, incoming.from, event).release();
  Propagation propagation(thread, {});
  try {
    thread.events.state(event);
  } catch (const UsageError& error) {
    thread.scheduler.log.warn(Log::REFUSED_CALL, [&] {
      return fmt::format("node {} waits in vain, and is told of poison: {}", incoming.from, error.what());
    });
    return subscriber.fired(true, propagation);
  }
  propagation.subscribe(event, subscriber);
}

void RemoteEvents::on_fired(const Incoming& incoming, ThreadState& thread) {
  const auto fired = incoming.message.getFired();
  Propagation propagation(thread, {fired.getCause()});
  if (fired.getIsPoisoned()) origins_.note({fired.getEvent()}, text_from_wire(fired.getOrigin()));
  {
    const MutexLock lock(mutex_);
    remember({fired.getEvent()}, fired.getIsPoisoned());
    if (const auto entry = subscriptions_.extract(fired.getEvent()))
      propagation.tell_later(entry.mapped().waiters, fired.getIsPoisoned());
  }
  propagation.run();
}

void RemoteEvents::on_node_gone(NodeId node, Propagation& propagation) {
  const MutexLock lock(mutex_);
  std::erase_if(subscriptions_, [&](const auto& entry) {
    mutex_.assume_held();
    const EventId event{entry.first};
    if (event.node() != node) return false;
    const EventState state = known(event);
    if (state == EventState::PENDING) origins_.note(event, links_.peer(node).gone_reason);
    propagation.tell_later(entry.second.waiters, state != EventState::TRIGGERED);
    return true;
  });
}

}  // namespace debrief::detail

#pragma once

#include <functional>

#include "events/event_thread.h"

namespace debrief::detail {

/// A work list of the waiters to notify after an event has fired. `run` empties it on the firing thread.
/// Waiters that fire further events add to the list, so a chain of any length uses constant stack.
class Propagation {
 public:
  /// `cause` is the operation whose end or action started the propagation, if any.
  Propagation(EventThread& thread, EventId cause) : thread_(thread), cause_(cause) {}

  EventThread& thread() const { return thread_; }
  EventId cause() const { return cause_; }
  /// When the cause completed, if that was measured. Operations that waited for it use this as their ready
  /// time, and need not read the clock.
  Timestamp cause_time = INVALID_TIMESTAMP;

  /// Fires the event now. Its waiters are told by `run`.
  void fire(EventId event, bool poisoned) { tell_later(thread_.events.fire(event, poisoned), poisoned); }
  void tell_later(Waiter& waiter, bool poisoned) { others_.of(poisoned).push(waiter); }
  void tell_later(WaiterList waiters, bool poisoned) {
    if (waiters.empty()) return;
    relays_.of(poisoned).append(waiters.take_relays());
    others_.of(poisoned).append(waiters);
  }

  /// Makes `waiter` wait for `event`. If that has fired, the waiter is told now.
  void subscribe(EventId event, Waiter& waiter) {
    EventTable& events = thread_.events;
    if (!event.exists() || !events.add_waiter(event, waiter)) {
      waiter.fired(events.state(event) == EventState::POISONED, *this);
    }
  }

  /// Has the contract of `Event::cancel`, for an event of this node that has a slot. If the operation has
  /// been sent to another node and `host` is given, this only stores that node in `*host`. Without `host`, it
  /// asks that node to cancel, and does not wait for the answer.
  bool cancel(EventId event, ByteSpan reason, std::optional<NodeId>* host = nullptr) {
    EventProducer* producer = nullptr;
    Claim claim = Claim::REFUSED;
    if (const EventTable::Lock lock(thread_.events, event); lock) {
      producer = &lock.producer();
      if (host != nullptr && (*host = producer->host())) return false;
      claim = producer->claim({reason}, thread_);
    }
    if (claim == Claim::TO_SETTLE) producer->settle_claimed(*this);
    return claim != Claim::REFUSED;
  }

  /// Runs `step` on the service worker, in a new propagation with the same cause. For work that this thread
  /// must not do: see `ClientCodeBan`.
  void continue_on_service_worker(std::function<void(Propagation&)> step) const;

  /// Counts an operation as ended, but only at the end of `run`. So when a drain returns, the events that
  /// follow the operation have fired too.
  void count_ended() { ++ended_; }

  /// Notifies waiters until none is left, relays first.
  void run() {
    while (relays_.tell_one(*this) || others_.tell_one(*this)) {
    }
    if (ended_ != 0) thread_.tally.ended.add(std::exchange(ended_, 0));
  }

 private:
  struct PendingWaiters {
    WaiterList& of(bool is_poisoned) { return is_poisoned ? poisoned : triggered; }
    bool tell_one(Propagation& propagation) {
      const bool is_poisoned = triggered.empty();
      if (of(is_poisoned).empty()) return false;
      of(is_poisoned).pop().fired(is_poisoned, propagation);
      return true;
    }

    WaiterList triggered;
    WaiterList poisoned;
  };

  EventThread& thread_;
  const EventId cause_;
  PendingWaiters relays_;
  PendingWaiters others_;
  std::uint64_t ended_ = 0;
};

/// The result of `cancel_own_event`.
struct Cancelled {
  bool had_effect = false;
  std::optional<NodeId> host{};  ///< If set, nothing was done, because the operation is on that node.
};

/// `Event::cancel` for an event of this node, on behalf of the task `cause`.
Cancelled cancel_own_event(EventThread& thread, EventId event, ByteSpan reason, EventId cause);

}  // namespace debrief::detail

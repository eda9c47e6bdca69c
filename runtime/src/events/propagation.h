#pragma once

#include "events/event_thread.h"
#include <functional>

namespace debrief::detail {

/// The consequences of firing an event, worked off in a loop on the thread that fired it.
class Propagation {
 public:
  /// `cause` is the operation that set it off, if any.
  Propagation(EventThread& thread, EventId cause) : thread_(thread), cause_(cause) {}

  EventThread& thread() const { return thread_; }
  EventId cause() const { return cause_; }
  /// When the cause completed, if that was measured. It spares those who waited for it a look at the clock.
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

  /// Has the contract of `Event::cancel`, for an event of this node that has a slot. For an operation that
  /// has left this node, it either sets `host` and does nothing, or tells the host without awaiting its
  /// verdict.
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

  /// Has the service worker go on with a step that this thread must not take.
  void continue_on_service_worker(std::function<void(Propagation&)> step) const;

  /// Counts an operation as ended once `run` is through, so that after a drain all that follows it has fired.
  void count_ended() { ++ended_; }

  void run() {
    while (relays_.tell_one(*this) || others_.tell_one(*this)) {
    }
    if (ended_ != 0) thread_.tally.ended.add(std::exchange(ended_, 0));
  }

 private:
  struct Untold {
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
  Untold relays_;
  Untold others_;
  std::uint64_t ended_ = 0;
};

struct Cancelled {
  bool had_effect = false;
  std::optional<NodeId> host{};  ///< If set, nothing has been done: the operation is there.
};

/// `Event::cancel` for an event of this node, on behalf of the task `cause`.
Cancelled cancel_own_event(EventThread& thread, EventId event, ByteSpan reason, EventId cause);

}  // namespace debrief::detail

// The public face of events.
#include <debrief/profiling/detail/text.h>
#include <debrief/runtime/faults.h>
#include <debrief/runtime/this_task.h>
#include <fmt/format.h>

#include "barriers/barrier.h"
#include "cluster/remote.h"
#include "events/join.h"
#include "events/propagation.h"
#include "operations/activation.h"
#include "operations/wait.h"
#include "scheduler/chore.h"

namespace debrief {
namespace {

using namespace detail;

Event create_join(ThreadState& thread, Occupant::Role role, std::span<const Event> inputs,
                  Join::Faults faults) {
  EventTable& events = thread.node.events;
  Join& join = events.create<Join>(thread.slots, role, inputs.size(), faults);
  const Event event = join.event();
  events.publish(event);
  if (role == Occupant::MERGE) {
    if (Recording::wants_links()) {
      for (const Event input : inputs)
        Recording::link({.kind = EventLink::MERGE, .event = event, .after = input});
    }
    Propagation propagation(thread, {});
    join.follow(inputs, propagation);
    propagation.run();
  }
  return event;
}

Event merge_events(std::span<const Event> inputs, Join::Faults faults) {
  const Caller caller;
  bool is_any_pending = false;
  Event poisoned;
  for (const Event input : inputs) {
    const EventState state = caller.node().events.state(input);
    if (state == EventState::POISONED && !poisoned.exists()) poisoned = input;
    is_any_pending |= state == EventState::PENDING;
  }
  if (faults == Join::PASS_ON && poisoned.exists()) return poisoned;
  if (!is_any_pending) return {};
  // Even one pending input gets an event of its own, or cancelling the merge would cancel that input.
  return create_join(caller.thread(), Occupant::MERGE, inputs, faults);
}

}  // namespace

std::ostream& operator<<(std::ostream& out, EventState state) {
  return out << std::array{"pending", "triggered", "poisoned"}.at(static_cast<std::size_t>(state));
}

std::ostream& operator<<(std::ostream& out, WaitResult result) {
  return out << std::array{"triggered", "poisoned", "cancelled", "timed out"}.at(
             static_cast<std::size_t>(result));
}

EventState Event::state() const {
  if (!exists()) return EventState::TRIGGERED;
  const Node& own = Node::get();
  const EventState known = own.events.state(*this);
  return known == EventState::PENDING && own.is_foreign(*this) ? remote::state(own, *this) : known;
}

bool Event::has_triggered() const {
  const EventState now = state();
  if (now == EventState::POISONED) throw PoisonedEventError(*this);
  return now == EventState::TRIGGERED;
}

void Event::wait() const {
  const WaitResult result = wait_faultaware();
  if (result == WaitResult::TRIGGERED || std::uncaught_exceptions() != 0) return;
  if (result == WaitResult::POISONED) throw PoisonedEventError(*this);
  throw CancelledError(current_operation()->cancellation_reason());
}

WaitResult Event::wait_faultaware() const { return wait_for_event(*this, std::nullopt); }

WaitResult Event::wait_for(TimeLimit timeout) const { return wait_for_event(*this, deadline_after(timeout)); }

EventState Event::wait_uncancellable() const {
  wait_for_event(*this, std::nullopt, WaitMode::UNCANCELLABLE);
  return state();
}

WaitResult Event::wait_holding_processor(TimeLimit timeout) const {
  return wait_for_event(*this, deadline_after(timeout), WaitMode::HOLDING);
}

bool Event::cancel(ByteSpan reason) const {
  check_data_size("a cancellation's reason", reason.size());
  if (known_state(*this) != EventState::PENDING) return false;
  const Caller caller;
  const EventLink link{EventLink::POISON, *this, {}, current_actor(caller.thread()), Recording::stamp()};
  const Cancelled here = caller.node().is_foreign(*this) ? Cancelled{.host = node()}
                                                         : cancel_own_event(caller.thread(), *this, reason);
  const bool had_effect =
      here.host ? remote::cancel(caller.node(), *here.host, *this, reason) : here.had_effect;
  if (had_effect) Recording::link(link);
  return had_effect;
}

void Propagation::hand_over(std::function<void(Propagation&)> step) const {
  post_chore(thread_.node.processors.service_worker(), thread_,
             [step = std::move(step), cause = cause_](ThreadState& service) {
               Propagation propagation(service, cause);
               step(propagation);
               propagation.run();
             });
}

Cancelled detail::cancel_own_event(ThreadState& thread, EventId event, ByteSpan reason) {
  Cancelled result;
  if (thread.node.events.state(event) != EventState::PENDING) return result;
  Propagation propagation(thread, current_task(thread));
  result.had_effect = is_phase(event) ? thread.node.barriers.of(event).cancel(event, reason, propagation)
                                      : propagation.cancel(event, reason, &result.host);
  propagation.run();
  return result;
}

bool Event::set_priority(int priority) const {
  if (known_state(*this) != EventState::PENDING || is_phase(*this)) return false;
  const Caller caller;
  if (caller.node().is_foreign(*this)) return remote::set_priority(caller.node(), *this, priority);
  const EventTable::Lock lock(caller.node().events, *this);
  return lock && lock.occupant().set_priority(priority);
}

Event Event::merge(std::span<const Event> events) { return merge_events(events, Join::PASS_ON); }

Event Event::merge_ignoring_faults(std::span<const Event> events) {
  return merge_events(events, Join::IGNORE);
}

UserEvent UserEvent::create() {
  const Caller caller;
  caller.check_can_create_events();
  return UserEvent(create_join(caller.thread(), Occupant::USER_EVENT, {}, Join::PASS_ON));
}

void UserEvent::trigger(Event after) const {
  if (!exists())
    throw UsageError("this user event cannot be triggered: it was not made by UserEvent::create");
  if (after == *this) throw UsageError(fmt::format("user {} cannot follow itself", printed(*this)));
  const Caller caller;
  const EventLink link{EventLink::TRIGGER, *this, after, current_actor(caller.thread()), Recording::stamp()};
  trigger_user_event(*this, after, current_task(caller.thread()));
  Recording::link(link);
}

void detail::trigger_user_event(EventId event, Event after, EventId cause) {
  const Caller caller;
  EventTable& events = caller.node().events;
  const bool follows = events.state(after) != EventState::TRIGGERED;
  if (caller.node().is_foreign(event))
    return remote::trigger(caller.node(), event, follows ? after : Event(), cause);
  Join* join = nullptr;
  if (events.state(event) == EventState::PENDING && !is_phase(event)) {
    if (const EventTable::Lock lock(events, event); lock && lock.occupant().role() == Occupant::USER_EVENT) {
      auto& candidate = static_cast<Join&>(lock.occupant());
      if (candidate.try_arm()) join = &candidate;
    }
  }
  if (join == nullptr) {
    if (caller.node().activity.stage() >= Stage::CANCELLING) return;  // Shutdown got there first.
    throw UsageError(fmt::format("user {} has already been triggered or cancelled", printed(event)));
  }
  Propagation propagation(caller.thread(), cause);
  join->follow(std::span(&after, follows ? 1 : 0), propagation);
  propagation.run();
}

}  // namespace debrief

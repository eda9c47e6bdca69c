// The public calls on events.
#include <debrief/profiling/host/text.h>
#include <debrief/runtime/faults.h>
#include <debrief/runtime/this_task.h>
#include <fmt/format.h>

#include "api/api_call.h"
#include "api/event.h"
#include "base/profiler.h"
#include "cluster/remote_handles.h"
#include "events/join.h"
#include "events/propagation.h"
#include "operations/activation.h"
#include "operations/wait.h"

namespace debrief {
using namespace detail;

WaitResult detail::wait_for_event(Event event, Deadline deadline, WaitMode mode) {
  if (!event.exists() && Node::find() == nullptr) return WaitResult::TRIGGERED;
  catch_up_with_precondition();
  // There is no time to subscribe to another node's event, so ask that node for its state.
  if (has_passed(deadline)) event.state();
  return Node::get().operations.waits.wait(event, deadline, mode);
}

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
  if (const EventState known = own.events.state(*this); known != EventState::PENDING) return known;
  catch_up_with_precondition();
  return own.self.is_foreign(*this) ? remote::state(*own.cluster, *this) : own.events.state(*this);
}

bool Event::has_triggered() const {
  const EventState now = state();
  if (now == EventState::POISONED) throw PoisonedEventError(*this);
  return now == EventState::TRIGGERED;
}

void Event::wait() const {
  if (exists() || Node::find() != nullptr) Node::get().operations.waits.wait_or_throw(*this);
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
  catch_up_with_precondition();
  if (!exists() || Node::get().events.state(*this) != EventState::PENDING) return false;
  const ApiCall caller;
  const EventLink link{EventLink::POISON, *this, {}, {}, link_time(caller.thread().profiler)};
  const Cancelled here =
      caller.node().self.is_foreign(*this)
          ? Cancelled{.host = node()}
          : cancel_own_event(caller.thread(), *this, reason, current_task(caller.thread()));
  const bool had_effect =
      here.host ? remote::cancel(*caller.node().cluster, *here.host, *this, reason) : here.had_effect;
  if (had_effect) link_own_action(caller.thread().profiler, link);
  return had_effect;
}

bool Event::set_priority(int priority) const {
  if (!exists() || Node::get().events.state(*this) != EventState::PENDING || is_phase(*this)) return false;
  const ApiCall caller;
  Node& own = caller.node();
  return own.self.is_foreign(*this) ? remote::set_priority(*own.cluster, *this, priority)
                                    : own.events.set_priority(*this, priority);
}

Event Event::merge(std::span<const Event> events) {
  return merge_events(ApiCall().thread(), events, Join::PASS_ON);
}

Event Event::merge_ignoring_faults(std::span<const Event> events) {
  return merge_events(ApiCall().thread(), events, Join::IGNORE);
}

UserEvent UserEvent::create() {
  const ApiCall caller;
  caller.check_can_create_events();
  return UserEvent(create_user_event(caller.thread()));
}

void UserEvent::trigger(Precondition after) const {
  if (!exists())
    throw UsageError("this user event cannot be triggered: it was not made by UserEvent::create");
  if (after == *this) throw UsageError(fmt::format("user {} cannot follow itself", printed(*this)));
  const ApiCall caller;
  after = after_own_precondition(caller.thread(), after);
  const EventLink link{EventLink::TRIGGER, *this, after, {}, link_time(caller.thread().profiler)};
  Node& own = caller.node();
  const EventId cause = current_task(caller.thread());
  if (own.self.is_foreign(*this)) {
    const bool follows = own.events.state(after) != EventState::TRIGGERED;
    remote::trigger(*own.cluster, *this, follows ? Event(after) : Event(), cause);
  } else {
    trigger_user_event(caller.thread(), *this, after, cause);
  }
  link_own_action(caller.thread().profiler, link);
}

}  // namespace debrief

#include "events/join.h"

#include <debrief/profiling/host/text.h>
#include <debrief/profiling/shortfalls.h>

#include <fmt/format.h>

#include <algorithm>
#include "base/profiler.h"
#include "events/propagation.h"

namespace debrief::detail {

namespace {

Event create_join(EventThread& thread, EventProducer::Role role, std::span<const Event> inputs,
                  Join::Faults faults) {
  EventTable& events = thread.events;
  Join& join = events.create<Join>(thread.slots, role, inputs.size(), faults);
  const Event event = join.event();
  events.publish(event);
  if (role == EventProducer::MERGE) {
    if (thread.profiler.wants_links()) {
      for (const Event input : inputs)
        thread.profiler.link({.kind = EventLink::MERGE, .event = event, .after = input});
    }
    Propagation propagation(thread, {});
    join.follow(inputs, propagation);
    propagation.run();
  }
  return event;
}

}  // namespace

Join::Join(EventId event, Role role, std::size_t input_count, Faults faults)
    : EventProducer(event),
      role_(role),
      faults_(faults),
      armed_(role == MERGE),
      few_count_(static_cast<std::uint8_t>(std::min<std::size_t>(input_count, UINT8_MAX))) {
  if (input_count > few_inputs_.size())
    many_inputs_ = std::make_unique<Input[]>(input_count);  // NOLINT(modernize-avoid-c-arrays)
}

void Join::follow(std::span<const Event> inputs, Propagation& propagation) {
  holds_ += inputs.size();
  Input* input = many_inputs_ ? many_inputs_.get() : few_inputs_.data();
  for (const Event event : inputs) {
    input->join = this;
    input->event = event;
    propagation.subscribe(event, *input++);
  }
  release(false, propagation);
}

void Join::Input::fired(bool poisoned, Propagation& propagation) {
  const bool passes_on = poisoned && join->faults_ == PASS_ON;
  if (passes_on) propagation.thread().events.origins().pass_on(event, join->event());
  join->release(passes_on, propagation);
}

void Join::release(bool poison, Propagation& propagation) {
  if (poison && !fired_.exchange(true)) {
    Host& profiler = propagation.thread().profiler;
    if (role_ == MERGE)
      profiler.link({EventLink::POISON, event(), {}, propagation.cause(), link_time(profiler)});
    propagation.fire(event(), true);
  }
  if (--holds_ != 0) return;
  if (!fired_.load()) propagation.fire(event(), false);
  propagation.thread().events.recycle(propagation.thread().slots, *this);
}

std::string Join::describe() const { return (role_ == MERGE ? "merged " : "user ") + printed(event()); }

// An instance's ready event is a merge without inputs.
bool Join::list_inputs(std::vector<EventId>& inputs, std::size_t limit) const {
  const bool fits = few_count_ != UINT8_MAX && inputs.size() + few_count_ <= limit;
  if (role_ != MERGE || faults_ != PASS_ON || few_count_ == 0 || !fits) return false;
  for (const Input& input : std::span(many_inputs_ ? many_inputs_.get() : few_inputs_.data(), few_count_))
    inputs.push_back(input.event);
  return true;
}

Claim Join::claim(const Cancellation& cancellation, EventThread& thread) {
  const auto claimed = [&] {
    if_memory_allows([&] {
      const PoisonOrigins::Status status{PoisonOrigins::Status::CANCELLED, debrief::Faults::ERROR_CANCELLED,
                                         ByteArray(cancellation.reason)};
      thread.events.origins().note_ending(event(), describe(), status);
    });
    return Claim::TO_SETTLE;
  };
  // `follow` will never be called now, so `settle_claimed` releases the initial hold in its place.
  if (try_arm()) return claimed();
  if (cancellation.urgency != Cancellation::LAST_RESORT) return Claim::REFUSED;
  for (std::size_t holds = holds_.load(); holds != 0;) {
    if (holds_.compare_exchange_weak(holds, holds + 1)) return claimed();
  }
  return Claim::REFUSED;
}

void Join::settle_claimed(Propagation& propagation) { release(true, propagation); }

Event merge_events(EventThread& thread, std::span<const Event> inputs, Join::Faults faults) {
  bool is_any_pending = false;
  Event poisoned;
  for (const Event input : inputs) {
    const EventState state = thread.events.state(input);
    if (state == EventState::POISONED && !poisoned.exists()) poisoned = input;
    is_any_pending |= state == EventState::PENDING;
  }
  if (faults == Join::PASS_ON && poisoned.exists()) return poisoned;
  // A recording needs an event to hang the dependencies on, however early they finished.
  const bool is_recorded = thread.profiler.wants_links() && std::ranges::any_of(inputs, &Event::exists);
  if (!is_any_pending && !is_recorded) return {};
  // Even one pending input gets an event of its own, or cancelling the merge would cancel that input.
  return create_join(thread, EventProducer::MERGE, inputs, faults);
}

Event create_user_event(EventThread& thread) {
  return create_join(thread, EventProducer::USER_EVENT, {}, Join::PASS_ON);
}

void trigger_user_event(EventThread& thread, EventId event, Event after, EventId cause) {
  EventTable& events = thread.events;
  const bool follows = events.state(after) != EventState::TRIGGERED;
  Join* join = nullptr;
  if (events.state(event) == EventState::PENDING && !is_phase(event)) {
    if (const EventTable::Lock lock(events, event);
        lock && lock.producer().role() == EventProducer::USER_EVENT) {
      auto& candidate = static_cast<Join&>(lock.producer());
      if (candidate.try_arm()) join = &candidate;
    }
  }
  if (join == nullptr) {
    if (thread.scheduler.activity.stage() >= Stage::CANCELLING) return;  // Shutdown has cancelled it.
    throw UsageError(fmt::format("user {} has already been triggered or cancelled", printed(event)));
  }
  Propagation propagation(thread, cause);
  join->follow(std::span(&after, follows ? 1 : 0), propagation);
  propagation.run();
}

}  // namespace debrief::detail

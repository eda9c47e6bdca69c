/// @file
/// Events, which order operations and carry their failures.
///
///     UserEvent go = UserEvent::create();
///     Event left = runtime.cpus().spawn("left", [] { solve(); }, {.after = go});
///     Event right = runtime.cpus().spawn("right", [] { solve(); }, {.after = go});
///     go.trigger();
///     Event::merge({left, right}).wait();  // Throws `PoisonedEventError` if either task failed.
#pragma once

#include <debrief/profiling/byte_array.h>
#include <debrief/profiling/clock.h>
#include <debrief/profiling/ids.h>

#include <concepts>
#include <initializer_list>
#include <iterator>
#include <vector>

#pragma GCC visibility push(default)

namespace debrief {

/// An event has *fired* once it is no longer pending.
enum class EventState { PENDING, TRIGGERED, POISONED };

/// Why a wait ended.
enum class WaitResult {
  TRIGGERED,
  POISONED,
  CANCELLED,  ///< The task that was waiting has been cancelled; the event may still be pending.
  TIMED_OUT,
};

std::ostream& operator<<(std::ostream& out, EventState state);
std::ostream& operator<<(std::ostream& out, WaitResult result);

class Event;

namespace detail {
/// Any range of events, futures or barrier phases.
template <class Range>
concept EventRange = requires(Range& events) {
  { *std::ranges::begin(events) } -> std::convertible_to<const Event&>;
  std::ranges::end(events);
};
}  // namespace detail

/// Something that happens once. An event fires in one of two ways: it *triggers*, or it is *poisoned* because
/// the work that it stands for failed. A default-constructed event counts as triggered.
///
/// A handle can be copied anywhere and used from any thread, and stays valid as long as its runtime exists. A
/// call throws `UsageError` if it can tell that the handle does not belong to this runtime.
class Event : public EventId {
 public:
  constexpr Event() = default;
  template <std::same_as<EventId> Id>  // A plain overload makes copies from subclasses ambiguous in GCC.
  constexpr Event(Id event) : EventId(event) {}

  EventState state() const;
  /// Returns false while the event is pending. Throws `PoisonedEventError` if it is poisoned.
  bool has_triggered() const;

  /// Blocks until the event fires. In a task or a callback, the processor runs other work meanwhile, so hold
  /// no mutex across the wait. Throws `PoisonedEventError` if the event is poisoned, and `CancelledError` if
  /// the calling task is cancelled. During stack unwinding it throws neither, and acts like
  /// `wait_uncancellable`.
  void wait() const;
  /// Like `wait`, but returns the outcome instead of throwing.
  WaitResult wait_faultaware() const;
  /// Like `wait_faultaware`, but gives up after `timeout`.
  WaitResult wait_for(TimeLimit timeout) const;
  /// Like `wait_faultaware`, but goes on waiting if the calling task is cancelled. Use it in destructors, and
  /// wherever else you must be sure that tasks which use your local variables have ended.
  EventState wait_uncancellable() const;
  /// Like `wait_for`, but the caller's processor runs nothing else meanwhile, so the event must not depend on
  /// work for that processor. The wait is not listed in the task's `OperationEventWaits`.
  WaitResult wait_holding_processor(TimeLimit timeout = Duration::max()) const;

  /// Cancels the operation that this event belongs to. On a barrier's phase or an untriggered user event, it
  /// poisons the event. An operation that has not started is cancelled before the call returns. A running
  /// task finds out at its next wait, or from `this_task::cancellation_requested`. Returns true if the event
  /// is, or will be, poisoned because of this call.
  bool cancel(ByteSpan reason) const;
  bool cancel(std::string_view reason = {}) const { return cancel(detail::bytes_of(reason)); }
  /// Changes the priority of the task or transfer that this event belongs to, and returns true. Returns false
  /// and does nothing unless that operation is still waiting for its precondition.
  bool set_priority(int priority) const;

  /// Returns an event that triggers when all of `events` have triggered, and is poisoned as soon as any is.
  /// They can be a list in braces, or any range of events or futures.
  static Event merge(std::span<const Event> events);
  static Event merge(std::initializer_list<Event> events) { return merge(std::span(events)); }
  template <detail::EventRange Range>
  static Event merge(Range&& events) {
    return merge_range(events, merge);
  }
  /// Returns an event that triggers when all of `events` have fired, whether or not they are poisoned.
  static Event merge_ignoring_faults(std::span<const Event> events);
  static Event merge_ignoring_faults(std::initializer_list<Event> events) {
    return merge_ignoring_faults(std::span(events));
  }
  template <detail::EventRange Range>
  static Event merge_ignoring_faults(Range&& events) {
    return merge_range(events, merge_ignoring_faults);
  }

 private:
  template <class Range>
  static Event merge_range(Range& events, Event (*merge_span)(std::span<const Event>)) {
    if constexpr (std::convertible_to<Range&, std::span<const Event>>) {
      return merge_span(events);
    } else {
      std::vector<Event> copies;
      if constexpr (requires { std::ranges::size(events); }) copies.reserve(std::ranges::size(events));
      for (const Event& event : events) copies.push_back(event);
      return merge_span(copies);
    }
  }
};

/// What something waits for: nothing, an event, `{a, b}`, or a range of events or futures. It is itself one
/// event, which for several is their `Event::merge`, so it refers to none of its arguments.
class Precondition : public Event {
 public:
  constexpr Precondition() = default;
  template <std::convertible_to<Event> One>
  constexpr Precondition(const One& event) : Event(event) {}
  constexpr Precondition(std::initializer_list<Event> events)
      : Event(events.size() == 1 ? *events.begin() : merge(events)) {}
  template <detail::EventRange Range>
  Precondition(Range&& events) : Event(merge(events)) {}
};

/// An event that the program fires itself. If it is still pending at shutdown, it is poisoned.
class UserEvent : public Event {
 public:
  constexpr UserEvent() = default;
  static UserEvent create();

  /// Triggers the event now, or with `after`, makes it fire when and how `after` does. Throws `UsageError` if
  /// it has been triggered or cancelled before.
  void trigger(Precondition after = {}) const;

 private:
  explicit constexpr UserEvent(EventId event) : Event(event) {}
};

}  // namespace debrief

#pragma GCC visibility pop

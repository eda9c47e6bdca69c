#pragma once

#include <debrief/profiling/byte_array.h>
#include <debrief/profiling/clock.h>
#include <debrief/profiling/ids.h>

#include <concepts>
#include <initializer_list>

#pragma GCC visibility push(default)

namespace debrief {

enum class EventState { PENDING, TRIGGERED, POISONED };

enum class WaitResult {
  TRIGGERED,
  POISONED,
  CANCELLED,  ///< The task that was waiting has been cancelled; the event may still be pending.
  TIMED_OUT,
};

std::ostream& operator<<(std::ostream& out, EventState state);
std::ostream& operator<<(std::ostream& out, WaitResult result);

/// Something that happens once: it triggers, or is poisoned if what it stands for failed. A handle can be
/// copied anywhere, used from any thread, and answers for as long as its runtime exists. A call throws
/// `UsageError` for a handle that this runtime can tell is not its own. The default is no event, which has
/// always triggered.
class Event : public EventId {
 public:
  constexpr Event() = default;
  template <std::same_as<EventId> Id>  // Exactly, or GCC finds copying from a subclass ambiguous.
  constexpr Event(Id event) : EventId(event) {}

  EventState state() const;
  /// Throws `PoisonedEventError` if the event is poisoned.
  bool has_triggered() const;

  /// Blocks until the event fires. In a task or a callback, the processor runs other work meanwhile, so hold
  /// no mutex across it. Throws `PoisonedEventError`, or `CancelledError` if the calling task is cancelled.
  /// While the caller is unwinding, it throws neither, and waits for the event regardless of cancellation.
  void wait() const;
  /// As `wait`, but returns the outcome instead of throwing it.
  WaitResult wait_faultaware() const;
  /// As `wait_faultaware`, for at most `timeout`.
  WaitResult wait_for(TimeLimit timeout) const;
  /// As `wait_faultaware`, but it goes on waiting if the calling task is cancelled. This is the wait for a
  /// destructor, or wherever else tasks that use the caller's locals must have ended.
  EventState wait_uncancellable() const;
  /// As `wait_for`, but the caller's processor runs nothing else meanwhile, so the event must not depend on
  /// it. This is not listed among the task's waits.
  WaitResult wait_holding_processor(TimeLimit timeout = Duration::max()) const;

  /// Cancels the operation whose finish event this is, or poisons a barrier's phase or an untriggered user
  /// event. An unstarted operation is settled before this returns; a running task learns of it at its next
  /// wait, or when it asks. Returns whether this call is why the event is, or will be, poisoned.
  bool cancel(ByteSpan reason) const;
  bool cancel(std::string_view reason = {}) const { return cancel(detail::bytes_of(reason)); }
  /// Changes the priority of the task or transfer whose finish event this is, if that is still waiting for
  /// its precondition. Returns whether it was.
  bool set_priority(int priority) const;

  /// Triggers when all of `events` have, and is poisoned as soon as one of them is.
  static Event merge(std::span<const Event> events);
  static Event merge(std::initializer_list<Event> events) { return merge(std::span(events)); }
  /// Triggers when all of `events` have fired, poisoned or not.
  static Event merge_ignoring_faults(std::span<const Event> events);
  static Event merge_ignoring_faults(std::initializer_list<Event> events) {
    return merge_ignoring_faults(std::span(events));
  }
};

/// An event that the program fires itself. Shutdown poisons those that it never did.
class UserEvent : public Event {
 public:
  constexpr UserEvent() = default;
  static UserEvent create();

  /// Fires the event as `after` does, or now. Throws `UsageError` if it was triggered or cancelled before.
  void trigger(Event after = {}) const;

 private:
  explicit constexpr UserEvent(EventId event) : Event(event) {}
};

}  // namespace debrief

#pragma GCC visibility pop

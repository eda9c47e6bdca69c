#pragma once

#include <realm/id.h>

#include <initializer_list>
#include <set>
#include <span>

#pragma GCC visibility push(default)

namespace Realm {

/// An event. `has_triggered` and the plain waits throw `PoisonedEventException` if it is poisoned, and the
/// waits throw `CancellationException` if the calling task is cancelled. The `_faultaware` forms set
/// `poisoned` instead of throwing.
struct Event {
  using id_t = realm_id_t;
  static constexpr bool is_realm_handle = true;
  static const Event NO_EVENT;

  constexpr bool exists() const { return id != 0; }
  constexpr std::strong_ordering operator<=>(const Event& other) const { return id <=> other.id; }
  constexpr bool operator==(const Event&) const = default;

  bool has_triggered() const;
  bool has_triggered_faultaware(bool& poisoned) const;

  /// In a task, the processor runs other work meanwhile.
  void wait() const;
  void wait_faultaware(bool& poisoned) const;
  /// In a task, the four `external_` waits keep the processor from running other work. The timed ones return
  /// whether the event fired.
  void external_wait() const;
  void external_wait_faultaware(bool& poisoned) const;
  bool external_timedwait(long long max_ns) const;
  bool external_timedwait_faultaware(bool& poisoned, long long max_ns) const;

  void cancel_operation(const void* reason_data, std::size_t reason_size) const;
  /// Has an effect only while the operation waits for its precondition.
  void set_operation_priority(int new_priority) const;

  static Event merge_events(std::span<const Event> wait_for);
  static Event merge_events(const std::set<Event>& wait_for);
  static Event merge_events(std::initializer_list<Event> wait_for) {
    return merge_events(std::span(wait_for));
  }
  static Event merge_events(const Event* wait_for, std::size_t count) {
    return merge_events(std::span(wait_for, count));
  }
  static Event merge_events(Event first, Event second, Event third = NO_EVENT, Event fourth = NO_EVENT,
                            Event fifth = NO_EVENT, Event sixth = NO_EVENT) {
    return merge_events({first, second, third, fourth, fifth, sixth});
  }

  static Event merge_events_ignorefaults(std::span<const Event> wait_for);
  static Event merge_events_ignorefaults(const std::set<Event>& wait_for);
  static Event merge_events_ignorefaults(std::initializer_list<Event> wait_for) {
    return merge_events_ignorefaults(std::span(wait_for));
  }
  static Event merge_events_ignorefaults(const Event* wait_for, std::size_t count) {
    return merge_events_ignorefaults(std::span(wait_for, count));
  }
  static Event ignorefaults(Event wait_for) { return merge_events_ignorefaults({wait_for}); }

  id_t id;
};
inline constexpr Event Event::NO_EVENT{};

struct UserEvent : Event {
  static const UserEvent NO_USER_EVENT;

  static UserEvent create_user_event();
  void trigger(Event wait_on = NO_EVENT, bool ignore_faults = false) const;
  /// Poisons the event, unless it has been triggered.
  void cancel() const;
};
inline constexpr UserEvent UserEvent::NO_USER_EVENT{};

/// One phase of a barrier.
struct Barrier : Event {
  static const Barrier NO_BARRIER;

  static Barrier create_barrier(unsigned expected_arrivals);
  void arrive(unsigned count = 1, Event wait_on = NO_EVENT) const;
  Barrier advance_barrier() const;
  /// Poisons the phases that have not been given all their arrivals.
  void destroy_barrier() const;
};
inline constexpr Barrier Barrier::NO_BARRIER{};

}  // namespace Realm

#pragma GCC visibility pop

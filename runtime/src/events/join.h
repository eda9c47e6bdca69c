// Merged events and user events.
#pragma once

#include <debrief/runtime/event.h>

#include <array>
#include <atomic>
#include <memory>

#include "events/event_producer.h"
#include "events/waiter.h"

namespace debrief::detail {

/// The producer of an event that triggers once all of its inputs have fired. A merge gets its inputs when it
/// is created, and a user event gets its input when it is triggered.
class Join final : public EventProducer {
 public:
  /// Whether a poisoned input poisons the join.
  enum Faults : std::uint8_t { PASS_ON, IGNORE };

  Join(EventId event, Role role, std::size_t input_count, Faults faults);

  /// Claims the right to call `follow` on a user event, which only one caller gets. Needs the event's lock.
  bool try_arm() { return !std::exchange(armed_, true); }
  /// Subscribes to the inputs. The join may already have been destroyed when this returns.
  void follow(std::span<const Event> inputs, Propagation& propagation);

  Role role() const override { return role_; }
  std::string describe() const override;
  Claim claim(const Cancellation& cancellation, EventThread& thread) override;
  bool list_inputs(std::vector<EventId>& inputs, std::size_t limit) const override;
  void settle_claimed(Propagation& propagation) override;

 private:
  struct Input final : Waiter {
    void fired(bool poisoned, Propagation& propagation) override;
    bool is_relay() const override { return true; }
    EventId holds_up() const override { return join->event(); }
    Join* join = nullptr;
    EventId event;
  };

  /// Drops one hold. With `poison`, the event fires at once. The last hold fires it if that has not happened,
  /// and destroys the join.
  void release(bool poison, Propagation& propagation);

  const Role role_;
  const Faults faults_;
  bool armed_;  // Guarded by the event's lock.
  std::atomic<bool> fired_{false};
  const std::uint8_t few_count_;  // The number of inputs, or 255 if there are more.
  // A reference count: one for each input that has not fired, and one until `follow` has subscribed to them
  // all.
  std::atomic<std::size_t> holds_{1};
  std::unique_ptr<Input[]> many_inputs_;  // NOLINT(modernize-avoid-c-arrays): a vector overfills the slot.
  std::array<Input, 8> few_inputs_;
};

/// `Event::merge`, or with `IGNORE`, `Event::merge_ignoring_faults`.
Event merge_events(EventThread& thread, std::span<const Event> inputs, Join::Faults faults);
Event create_user_event(EventThread& thread);
/// `UserEvent::trigger` for an event of this node, on behalf of the task `cause`.
void trigger_user_event(EventThread& thread, EventId event, Event after, EventId cause);

}  // namespace debrief::detail

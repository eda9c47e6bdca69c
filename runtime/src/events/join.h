#pragma once

#include <debrief/runtime/event.h>

#include <array>
#include <atomic>
#include <vector>

#include "events/event_producer.h"
#include "events/waiter.h"

namespace debrief::detail {

/// An event that follows others. A merge is given its inputs at once, and a user event by its trigger.
class Join final : public EventProducer {
 public:
  enum Faults { PASS_ON, IGNORE };

  Join(EventId event, Role role, std::size_t input_count, Faults faults);

  /// Claims the right to call `follow` on a user event, which only one caller gets. Needs the event's lock.
  bool try_arm() { return !std::exchange(armed_, true); }
  /// Gives the join its inputs. It may be gone on return.
  void follow(std::span<const Event> inputs, Propagation& propagation);

  Role role() const override { return role_; }
  std::string describe() const override;
  Claim claim(const Cancellation& cancellation, EventThread& thread) override;
  void settle_claimed(Propagation& propagation) override;

 private:
  struct Input final : Waiter {
    void fired(bool poisoned, Propagation& propagation) override {
      join->release(poisoned && join->faults_ == PASS_ON, propagation);
    }
    bool is_relay() const override { return true; }
    EventId holds_up() const override { return join->event(); }
    Join* join = nullptr;
  };

  void release(bool poison, Propagation& propagation);

  const Role role_;
  const Faults faults_;
  bool armed_;
  std::atomic<bool> fired_{false};
  std::atomic<std::size_t> holds_{1};  // One for each input that has not fired, and one until all are known.
  std::vector<Input> many_inputs_;
  std::array<Input, 8> few_inputs_;
};

/// `Event::merge`, or with `IGNORE`, `Event::merge_ignoring_faults`.
Event merge_events(EventThread& thread, std::span<const Event> inputs, Join::Faults faults);
Event create_user_event(EventThread& thread);
/// `UserEvent::trigger` for an event of this node, on behalf of the task `cause`.
void trigger_user_event(EventThread& thread, EventId event, Event after, EventId cause);

}  // namespace debrief::detail

#include "support/realm_harness.h"

TEST_CASE_METHOD(Client, "Realm's events are tested and awaited, plainly or aware of faults") {
  const UserEvent event = UserEvent::create_user_event();
  bool poisoned = true;
  CHECK_FALSE(event.has_triggered());
  CHECK_FALSE(event.has_triggered_faultaware(poisoned));
  CHECK_FALSE(event.external_timedwait(1000));
  CHECK_FALSE(event.external_timedwait_faultaware(poisoned, 0));
  CHECK_FALSE(poisoned);
  event.trigger();
  CHECK(event.has_triggered());
  CHECK(event.external_timedwait(0));
  CHECK_NOTHROW(event.external_wait());
  CHECK_REFUSED(event.trigger(), debrief::UsageError, "already");

  const Event bad = poisoned_event();
  CHECK_THROWS_AS(bad.has_triggered(), PoisonedEventException);
  CHECK_THROWS_AS(bad.wait(), PoisonedEventException);
  CHECK_THROWS_AS(bad.external_wait(), PoisonedEventException);
  CHECK_THROWS_AS(bad.external_timedwait(1), PoisonedEventException);
  CHECK((bad.has_triggered_faultaware(poisoned) && std::exchange(poisoned, false)));
  CHECK((bad.external_timedwait_faultaware(poisoned, 1) && std::exchange(poisoned, false)));
  bad.external_wait_faultaware(poisoned);
  CHECK(poisoned);
}

TEST_CASE_METHOD(Client, "a user event follows another, and can ignore its faults") {
  const bool ignore_faults = GENERATE(false, true);
  const UserEvent first = UserEvent::create_user_event();
  const UserEvent second = UserEvent::create_user_event();
  second.trigger(first, ignore_faults);
  CHECK_FALSE(second.has_triggered());
  first.cancel();
  CHECK(is_poisoned(second) != ignore_faults);
}

TEST_CASE_METHOD(Client, "each form of merge waits for its last input") {
  const bool poison = GENERATE(false, true);
  const UserEvent a = UserEvent::create_user_event();
  const UserEvent z = UserEvent::create_user_event();
  const std::vector<Event> list{a, z};
  const std::set<Event> set{a, z};
  const std::vector passing{Event::merge_events(list),
                            Event::merge_events(set),
                            Event::merge_events({a, z}),
                            Event::merge_events(list.data(), 2),
                            Event::merge_events(a, z),
                            Event::merge_events(a, a, z),
                            Event::merge_events(a, a, a, z),
                            Event::merge_events(a, a, a, a, z),
                            Event::merge_events(a, a, a, a, a, z)};
  const std::vector ignoring{Event::merge_events_ignorefaults(list), Event::merge_events_ignorefaults(set),
                             Event::merge_events_ignorefaults(list.data(), 2), Event::ignorefaults(z)};
  a.trigger();
  for (const auto& merges : {passing, ignoring}) CHECK(std::ranges::none_of(merges, &Event::has_triggered));
  poison ? z.cancel() : z.trigger();
  for (const Event merge : passing) CHECK(is_poisoned(merge) == poison);
  for (const Event merge : ignoring) CHECK(merge.has_triggered());
  CHECK(Event::merge_events(std::set<Event>()) == Event::NO_EVENT);
}

TEST_CASE_METHOD(Client, "a plain wait frees the processor and is listed, and an external one does neither") {
  const UserEvent gate = UserEvent::create_user_event();
  bool ran_during_external_wait = true;
  const Event task = spawn(
      cpus[1],
      [&] {
        spawn(cpus[1], [=] { gate.trigger(); });
        ran_during_external_wait = gate.external_timedwait(5'000'000);
        gate.wait();
      },
      requests<OperationEventWaits>(), Event::NO_EVENT);
  const auto waits = measured<OperationEventWaits>(next());
  CHECK_FALSE(ran_during_external_wait);
  REQUIRE(waits.intervals.size() == 1);
  const OperationEventWaits::WaitInterval wait = waits.intervals[0];
  CHECK(wait.wait_event == gate);
  CHECK((0 < wait.wait_start && wait.wait_start <= wait.wait_ready && wait.wait_ready <= wait.wait_end));
  task.wait();
}

TEST_CASE_METHOD(Client, "each phase of a Realm barrier is an event") {
  const Barrier first = Barrier::create_barrier(3);
  const Barrier second = first.advance_barrier();
  const UserEvent late = UserEvent::create_user_event();
  first.arrive();
  first.arrive(2, late);
  const Event behind = spawn(
      cpus[1], [=] { second.arrive(3); }, none, first);
  CHECK_FALSE(first.has_triggered());
  late.trigger();
  Event::merge_events(second, behind).wait();
  const Barrier third = second.advance_barrier();
  second.destroy_barrier();
  CHECK(is_poisoned(third));
}

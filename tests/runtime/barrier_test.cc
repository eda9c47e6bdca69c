#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <random>

#include "support/harness.h"
#include "support/sanitizers.h"

namespace {

using enum EventState;

struct BarrierFixture {
  CapturedStderr errors;
  Runtime runtime{{.cpus = EACH_SIZE()}};
  Collector collector{runtime};
};

}  // namespace

TEST_CASE_METHOD(BarrierFixture, "a phase fires with its last arrival, and after the phases before it") {
  const Barrier first = Barrier::create("step", 3);
  const Barrier second = first.next();
  second.arrive(3);
  first.arrive(2);
  CHECK(first.state() == PENDING);
  CHECK(second.wait_for(1ms) == WaitResult::TIMED_OUT);
  const Event follower = runtime.cpus().spawn("follower", [] {}, {.after = Event::merge({first, second})});
  first.arrive();
  CHECK(first.state() == TRIGGERED);
  CHECK(second.state() == TRIGGERED);
  CHECK(follower.wait_faultaware() == WaitResult::TRIGGERED);
  CHECK(first.next() == second);
  CHECK(second.next().state() == PENDING);
}

TEST_CASE_METHOD(BarrierFixture, "tasks keep in step through many phases") {
  constexpr int tasks = 12;
  constexpr int phases = 200;
  const Barrier start = Barrier::create("step", tasks);
  runtime.add_standing_request(collector.request<OperationBarrierArrivals>(), {.name = "step"});
  std::atomic<int> arrivals = 0;
  std::atomic<bool> in_step = true;
  for (int i = 0; i < tasks; ++i) {
    runtime.cpus().spawn("party", [&] {
      Barrier phase = start;
      for (int round = 1; round <= phases; ++round, phase = phase.next()) {
        ++arrivals;
        phase.arrive();
        phase.wait();
        if (arrivals < round * tasks) in_step = false;
      }
    });
  }
  std::vector<bool> seen(phases);
  const std::vector<OwnedProfilingResponse> responses = collector.all();
  for (const ProfilingResponse& response : responses)
    seen.at(response.get<OperationBarrierArrivals>()->phase) = true;
  CHECK(in_step);
  CHECK(responses.size() == phases);
  CHECK(std::ranges::count(seen, true) == phases);
}

TEST_CASE_METHOD(BarrierFixture, "a phase's response names the task that arrived late") {
  const Barrier first = Barrier::create("step", 3);
  first.arrive(3);
  const Barrier phase = first.next();
  phase.add_requests(collector.everything());
  for (int i = 0; i < 2; ++i) runtime.cpus().spawn("punctual", [phase] { phase.arrive(); });
  CHECK(collector.all().empty());  // A drain does not wait for a phase.
  const Event late = runtime.cpu(0).spawn("late", [phase] {
    burn(2ms);
    phase.arrive();
  });

  const OwnedProfilingResponse response = collector.only();
  const OperationBarrierArrivals arrivals = response.get<OperationBarrierArrivals>().value();
  CHECK(arrivals.phase == 1);
  CHECK(arrivals.expected == 3);
  CHECK(arrivals.arrived == 3);
  CHECK(arrivals.last.task == late);
  CHECK(arrivals.last.proc == runtime.cpu(0));
  CHECK(arrivals.lateness().value() >= 1ms);
  CHECK(response.get<OperationIdentity>() ==
        OperationIdentity{"step", OperationKind::BARRIER_PHASE, {}, {}, late});
  CHECK(response.get<OperationFinishEvent>()->finish_event == phase);
  const OperationTimeline times = response.get<OperationTimeline>().value();
  CHECK(times.is_valid());
  CHECK(std::ranges::is_sorted(std::array{times.create_time, times.ready_time, times.start_time,
                                          arrivals.previous_time, times.end_time, times.complete_time}));
  CHECK(times.end_time == arrivals.last.time);
}

TEST_CASE_METHOD(BarrierFixture,
                 "an arrival that waits is counted when its precondition fires, and names it") {
  const Barrier phase = Barrier::create("step", 2);
  phase.add_requests(collector.everything());
  const UserEvent gate = UserEvent::create();
  const Event work = runtime.cpus().spawn("work", [] {}, {.after = gate});
  phase.arrive(1, work);
  phase.arrive();
  CHECK(phase.state() == PENDING);
  gate.trigger();
  const OwnedProfilingResponse response = collector.only();
  CHECK(phase.state() == TRIGGERED);
  CHECK(response.get<OperationBarrierArrivals>()->last.precondition == work);
  CHECK(response.get<OperationIdentity>()->enabler == work);
}

TEST_CASE_METHOD(BarrierFixture, "a poisoned arrival poisons its own phase, once the others are in") {
  const Barrier phase = Barrier::create("step", 2);
  phase.add_requests(collector.requests<OperationStatus>());
  const UserEvent failed = UserEvent::create();
  const bool beforehand = GENERATE(false, true);
  if (beforehand) failed.cancel();
  phase.arrive(1, failed);
  failed.cancel();
  CHECK(phase.state() == PENDING);
  phase.arrive();
  CHECK(phase.state() == POISONED);
  const OperationStatus status = collector.only().get<OperationStatus>().value();
  CHECK(status.result == OperationStatus::COMPLETED_WITH_ERRORS);
  CHECK(status.poisoned_event() == failed);
  phase.next().arrive(2);
  CHECK(phase.next().state() == TRIGGERED);
}

TEST_CASE_METHOD(BarrierFixture,
                 "a cancelled phase is poisoned at once, ignores arrivals and lets later phases go") {
  const Barrier first = Barrier::create("step", 2);
  const Barrier second = first.next();
  second.add_requests(collector.everything());
  second.arrive();
  second.next().arrive(2);
  CHECK(second.cancel("changed my mind"));
  CHECK(!second.cancel());
  CHECK(second.state() == POISONED);
  const OwnedProfilingResponse response = collector.only();
  CHECK(response.get<OperationStatus>() == OperationStatus{OperationStatus::TERMINATED_EARLY,
                                                           Faults::ERROR_CANCELLED,
                                                           ByteArray("changed my mind")});
  CHECK(response.get<OperationBarrierArrivals>()->arrived == 1);
  second.arrive();
  CHECK(second.next().state() == PENDING);
  first.arrive(2);
  CHECK(second.next().state() == TRIGGERED);
}

TEST_CASE_METHOD(BarrierFixture, "a task that is blocked on a phase can be cancelled") {
  const Barrier phase = Barrier::create("step", 1);
  const Event task = runtime.cpu(0).spawn("waiter", [phase] { phase.wait(); });
  settle(runtime.cpu(0));
  CHECK(task.cancel());
  CHECK(task.wait_faultaware() == WaitResult::POISONED);
  phase.arrive();
  CHECK(phase.state() == TRIGGERED);
}

TEST_CASE_METHOD(BarrierFixture, "destroying a barrier cancels only the phases that lack arrivals") {
  const Barrier done = Barrier::create("step", 1);
  const Barrier promised = done.next();
  const Barrier lacking = promised.next();
  const UserEvent gate = UserEvent::create();
  done.arrive();
  promised.arrive(1, gate);
  lacking.add_requests(collector.requests<OperationStatus>());
  done.destroy();
  CHECK(collector.only().get<OperationStatus>()->error_details.text() == "the barrier was destroyed");
  CHECK(promised.state() == PENDING);
  gate.trigger();

  const Barrier heir = Barrier::create("heir", 1);  // Old handles must not reach it.
  CHECK_REFUSED(lacking.destroy(), UsageError, "already been destroyed");
  CHECK(done.next() == promised);
  CHECK(promised.state() == TRIGGERED);
  for (Barrier old = lacking; const int step : {1, 2, 3, 4}) {
    INFO(step);
    old.arrive();
    CHECK(old.state() == POISONED);
    old = old.next();
  }
  CHECK(heir.state() == PENDING);
}

TEST_CASE_METHOD(BarrierFixture,
                 "shutdown answers for the phases that are left, and ends the waits on them") {
  const Barrier phase = Barrier::create("step", 2);
  phase.next().add_requests(collector.requests<OperationStatus>());
  phase.arrive(1, phase.next());
  runtime.cpus().spawn("stubborn", [phase] { phase.wait_uncancellable(); });
  CHECK(runtime.shutdown() == 0);
  CHECK(phase.state() == POISONED);
  CHECK(collector.only().get<OperationStatus>()->error_details.text() == "the runtime shut down");
  CHECK(runtime.ledger() == Ledger{.requested = 1, .delivered = 1});
  CHECK_REFUSED(Barrier::create("late", 1), UsageError, "shut down");
}

TEST_CASE_METHOD(BarrierFixture, "misuse of a barrier is refused at the call") {
  CHECK_REFUSED(Barrier::create("step", 0), UsageError, "at least one arrival");
  CHECK_REFUSED(Barrier().arrive(), UsageError, "not made by Barrier::create");
  const Barrier phase = Barrier::create("step", 2);
  CHECK_REFUSED(phase.arrive(0), UsageError, "at least one");
  CHECK_REFUSED(phase.arrive(1, phase), UsageError, "cannot follow that phase");
  CHECK_REFUSED(Event(EventId{phase.id + 5}).state(), UsageError, "not an event of this runtime");
  phase.arrive();
  CHECK_REFUSED(phase.arrive(2), UsageError,
                "too many arrivals at phase 0 of barrier \"step\": 2 came, and it lacks 1");
  for (std::size_t i = 0; i < limits::requests_per_set; ++i)
    phase.add_requests(collector.requests<OperationStatus>());
  CHECK_REFUSED(phase.add_requests(collector.requests<OperationStatus>()), LimitError,
                "at most 1024 requests");
  phase.arrive();
  CHECK_REFUSED(phase.arrive(), UsageError, "it lacks 0");
  CHECK_REFUSED(phase.add_requests(collector.everything()), UsageError, "it has fired");
  CHECK(collector.all().size() == limits::requests_per_set);
  CHECK(runtime.ledger().outstanding() == 0);
}

TEST_CASE("past phases cost no memory, and still answer") {
  Runtime runtime({.cpus = 1});
  const Barrier first = Barrier::create("step", 1);
  const std::size_t before = resident_bytes();
  Barrier phase = first;
  for (int i = 0; i < (DEBRIEF_UNDER_SANITIZER ? 10'000 : 1'000'000); ++i, phase = phase.next())
    phase.arrive();
  if (DEBRIEF_UNDER_SANITIZER == 0) CHECK(resident_bytes() < before + (1U << 20U));
  CHECK(first.next().state() == TRIGGERED);
  CHECK(phase.state() == PENDING);
}

TEST_CASE("a phase kept from an earlier runtime is refused") {
  Barrier old;
  {
    const Runtime runtime;
    old = Barrier::create("old", 1);
  }
  const Runtime runtime;
  const Barrier fresh = Barrier::create("fresh", 1);
  CHECK_REFUSED(old.arrive(), UsageError, "not an event of this runtime");
  CHECK(fresh.state() == EventState::PENDING);
}

TEST_CASE("a service that makes and destroys barriers has flat memory") {
  SKIP_IF(DEBRIEF_UNDER_SANITIZER ? "a sanitizer has an allocator of its own" : "");
  const Runtime runtime({.cpus = 1});
  const bool looks_ahead = GENERATE(false, true);
  const auto heap_after_serving = [&](int count) {
    for (int i = 0; i < count; ++i) {
      const Barrier phase = Barrier::create("request", 1);
      phase.arrive();
      (looks_ahead ? phase.next() : phase).destroy();
    }
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
  };
  const std::size_t before = heap_after_serving(100);
  CHECK(heap_after_serving(50'000) < before + 10'000);
}

TEST_CASE("old phases and events tell whether they were poisoned, in whatever order that happened") {
  const Runtime runtime({.cpus = 1});
  const unsigned mostly = GENERATE(0, 1, 2);  // Long even stretches, and then a few that break them up.
  std::mt19937 random(mostly);
  std::vector<std::pair<Event, EventState>> past;
  for (int round = 0; round < 40; ++round) {
    std::vector<Barrier> phases{Barrier::create("step", 1)};
    while (phases.size() < 300) phases.push_back(phases.back().next());
    std::vector<std::size_t> doomed;
    for (std::size_t i = 0; i < phases.size(); ++i) {
      const bool is_doomed = (mostly != 0 && i % mostly == 0) != (random() % 8 == 0);
      if (is_doomed) doomed.push_back(i);
      past.emplace_back(phases[i], is_doomed ? POISONED : TRIGGERED);
      const UserEvent event = UserEvent::create();
      is_doomed ? static_cast<void>(event.cancel()) : event.trigger();
      past.emplace_back(event, is_doomed ? POISONED : TRIGGERED);
    }
    std::ranges::shuffle(doomed, random);
    for (const std::size_t i : doomed) phases[i].cancel();
    for (const Barrier phase : phases) phase.arrive();
    phases.front().destroy();
    past.emplace_back(phases.back().next(), POISONED);
  }
  CHECK(std::ranges::count_if(past, [](const auto& old) { return old.first.state() != old.second; }) == 0);
}

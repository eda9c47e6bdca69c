#include <atomic>
#include <random>
#include <thread>

#include "support/harness.h"

namespace {

struct WaitOnExit {
  ~WaitOnExit() {  // NOLINT(bugprone-exception-escape): that it does not throw is what is tested.
    event.wait();
    state = event.state();
  }
  Event event;
  EventState& state;
};

}  // namespace

TEST_CASE("racing a cancellation against a wake-up always gives one consistent ending") {
  Runtime runtime({.cpus = EACH_SIZE()});
  const bool profiled = GENERATE(true, false);
  Collector collector(runtime);
  const ProfilingRequestSet requests =
      profiled ? collector.requests<OperationStatus>() : ProfilingRequestSet();
  std::minstd_rand random(5);
  int inconsistent = 0;
  int cancellations = 0;
  constexpr int rounds = 10'000;
  for (int round = 0; round < rounds; ++round) {
    const UserEvent gate = UserEvent::create();
    const UserEvent started = UserEvent::create();
    const auto body = [=] {
      started.trigger();
      gate.wait();
    };
    const Event task = runtime.cpus().spawn("blocked", body, {.requests = requests});
    started.wait();
    const Event trigger = runtime.utility().spawn("trigger", [gate] { gate.trigger(); });
    if (random() % 2 == 0) trigger.wait();
    if (random() % 8 == 0) task.wait();
    const std::string reason = "round " + std::to_string(round);
    const bool cancelled = task.cancel(reason);
    cancellations += cancelled ? 1 : 0;
    if ((task.wait_faultaware() == WaitResult::POISONED) != cancelled) ++inconsistent;
    const OperationStatus expected = cancelled ? OperationStatus{OperationStatus::TERMINATED_EARLY,
                                                                 Faults::ERROR_CANCELLED, ByteArray(reason)}
                                               : OperationStatus();
    if (profiled && collector.next().get<OperationStatus>() != expected) ++inconsistent;
  }
  CHECK(inconsistent == 0);
  CHECK(cancellations > 0);
  CHECK(cancellations < rounds);
  CHECK(collector.all().empty());
}

TEST_CASE("a blocked task is unwound") {
  Runtime runtime({.cpus = EACH_SIZE()});
  auto resource = std::make_shared<int>();
  const std::weak_ptr<int> watcher = resource;
  const Event task = runtime.cpu(0).spawn("blocked", [&resource] {
    const std::shared_ptr<int> local = std::move(resource);
    UserEvent::create().wait();
  });
  settle(runtime.cpu(0));
  CHECK_FALSE(watcher.expired());
  task.cancel();
  CHECK(task.wait_faultaware() == WaitResult::POISONED);
  CHECK(watcher.expired());
}

TEST_CASE("a cancelled task that never started lets go of its closure at once") {
  Runtime runtime({.cpus = EACH_SIZE()});
  const auto resource = std::make_shared<int>();
  runtime.cpus().spawn("never", [resource] {}, {.after = UserEvent::create()}).cancel();
  CHECK(resource.use_count() == 1);
}

TEST_CASE("a fault-aware wait reports a cancellation, and is recorded as cut short") {
  Runtime runtime({.cpus = EACH_SIZE()});
  Collector collector(runtime);
  const UserEvent never = UserEvent::create();
  WaitResult result = WaitResult::TRIGGERED;
  const Event task = runtime.cpu(0).spawn("aware", [&] { result = never.wait_faultaware(); },
                                          {.requests = collector.requests<OperationEventWaits>()});
  settle(runtime.cpu(0));
  task.cancel();
  const auto wait = collector.only().get<OperationEventWaits>().value().intervals.at(0);
  CHECK(result == WaitResult::CANCELLED);
  CHECK(task.state() == EventState::POISONED);
  CHECK(wait.wait_ready == INVALID_TIMESTAMP);
  CHECK(wait.wait_start <= wait.wait_end);
}

TEST_CASE("a wait in a task that is unwinding neither throws nor is cut short") {
  Runtime runtime({.cpus = EACH_SIZE()});
  const UserEvent cleanup = UserEvent::create();
  EventState seen = EventState::PENDING;
  const Event task = runtime.cpu(0).spawn("careful", [&] {
    const WaitOnExit guard{cleanup, seen};
    UserEvent::create().wait();
  });
  settle(runtime.cpu(0));
  task.cancel();
  CHECK(runtime.cpu(0).spawn("bystander", [] { return std::uncaught_exceptions(); }).get() == 0);
  CHECK(task.state() == EventState::PENDING);
  cleanup.cancel();
  CHECK(task.wait_faultaware() == WaitResult::POISONED);
  CHECK(seen == EventState::POISONED);
}

TEST_CASE("shutdown ends tasks that wait for each other while unwinding") {
  const CapturedStderr errors;
  Runtime runtime({.cpus = EACH_SIZE()});
  const UserEvent gate = UserEvent::create();
  std::array<Event, 2> tasks;
  std::array<EventState, 2> seen{};
  for (const int i : {0, 1}) {
    const auto body = [&, i] {
      const WaitOnExit guard{tasks[1 - i], seen[i]};
      throw std::runtime_error("stuck");
    };
    tasks[i] = runtime.cpus().spawn("deadlocked", body, {.after = gate});
  }
  gate.trigger();
  runtime.shutdown();
  for (const Event task : tasks) CHECK(task.state() == EventState::POISONED);
}

TEST_CASE("of many threads that cancel a task, exactly one succeeds") {
  Runtime runtime({.cpus = EACH_SIZE()});
  for (int round = 0; round < 200; ++round) {
    const Event victim = runtime.cpus().spawn("victim", [] {}, {.after = UserEvent::create()});
    std::atomic<int> successes{0};
    for (int i = 0; i < 8; ++i) runtime.cpus().spawn("cancel", [&] { successes += victim.cancel() ? 1 : 0; });
    runtime.drain();
    REQUIRE(successes == 1);
  }
}

TEST_CASE("an uncancellable wait outlasts a cancellation, and a shutdown, while its tasks run") {
  const CapturedStderr errors;
  Runtime runtime({.cpus = EACH_SIZE()});
  std::latch started(1);
  std::atomic<bool> child_ended{false};
  bool outlasted = false;
  runtime.cpus().spawn("parent", [&] {
    const UserEvent signal = UserEvent::create();
    const Event child = runtime.io().spawn("child", [&, signal] {
      started.count_down();
      while (!this_task::cancellation_requested()) std::this_thread::yield();
      burn(120ms);  // Shutdown takes several looks meanwhile.
      child_ended = true;
      signal.trigger();
    });
    outlasted = Event::merge_ignoring_faults({child}).wait_uncancellable() == EventState::TRIGGERED &&
                signal.wait_uncancellable() == EventState::TRIGGERED && child_ended;
  });
  started.wait();
  runtime.shutdown({.deadline = 0s});
  CHECK(outlasted);
}

TEST_CASE("cancelling or reranking a merge touches no input, however many have finished") {
  Runtime runtime({.cpus = 1});
  const UserEvent gate = UserEvent::create();
  const Event finished = runtime.cpus().spawn("finished", [] {});
  finished.wait();
  const Event pending = runtime.cpus().spawn("pending", [] {}, {.after = gate});
  for (const Event merged :
       {Event::merge({finished, pending}), Event::merge({pending}), Event::merge({gate, {}})}) {
    CHECK_FALSE(merged.cancel());
    CHECK_FALSE(merged.set_priority(3));
  }
  gate.trigger();
  CHECK(pending.wait_faultaware() == WaitResult::TRIGGERED);
}

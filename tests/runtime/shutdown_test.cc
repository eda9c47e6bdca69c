#include <atomic>
#include <thread>

#include "support/harness.h"

namespace {

struct ShutdownFixture {
  ProfilingRequestSet status() const { return collector.requests<OperationStatus>(); }

  CapturedStderr errors;
  Runtime runtime{{.cpus = EACH_SIZE()}};
  Collector collector{runtime};
};

}  // namespace

TEST_CASE_METHOD(ShutdownFixture, "shutting down straight after launching runs every task and callback") {
  for (int i = 0; i < 10; ++i) runtime.cpus().spawn("task", [] {}, {.requests = status()});
  CHECK(runtime.shutdown() == 0);
  CHECK(runtime.ledger() == Ledger{.requested = 10, .delivered = 10});
  for (const auto& response : collector.all()) CHECK(response.get<OperationStatus>().value().succeeded());
  CHECK(errors.text().empty());
}

TEST_CASE_METHOD(ShutdownFixture, "drain and shutdown wait for what tasks and callbacks go on to launch") {
  int generations = 0;
  ProfilingRequestSet requests;
  const auto launch = [&] {
    runtime.cpus().spawn("parent", [&] { runtime.cpus().spawn("child", [] {}, {.requests = requests}); });
  };
  const Callback again = runtime.register_callback("again", [&](const ProfilingResponse&) {
    if (++generations < 500) launch();
  });
  requests.add_request(runtime.utility(), again).add_measurement<OperationStatus>();
  launch();
  GENERATE(false, true) ? runtime.drain() : static_cast<void>(runtime.shutdown());
  CHECK(generations == 500);
}

TEST_CASE_METHOD(ShutdownFixture, "after a drain, all that follows the tasks has fired") {
  for (int round = 0; round < 300; ++round) {
    const UserEvent follower = UserEvent::create();
    follower.trigger(Event::merge({runtime.cpus().spawn("a", [] {}), runtime.cpus().spawn("b", [] {})}));
    runtime.drain();
    REQUIRE(follower.has_triggered());
  }
}

TEST_CASE_METHOD(ShutdownFixture, "a drain ends when another thread cancels the last task") {
  const Event task = runtime.cpus().spawn("never", [] {}, {.after = UserEvent::create()});
  const std::jthread canceller([task] {
    burn(5ms);
    task.cancel();
  });
  runtime.drain();
  CHECK(task.state() == EventState::POISONED);
}

TEST_CASE_METHOD(ShutdownFixture, "a timed drain says what is stuck") {
  CHECK(runtime.drain_for(1h));
  const UserEvent gate = UserEvent::create();
  runtime.cpu(0).spawn("gated", [] {}, {.after = gate});
  runtime.cpu(0).spawn("blocked", [gate] { gate.wait(); });
  Hold hold(runtime.utility());
  runtime.utility().spawn("queued", [] {});
  runtime.cpu(0).spawn("measured", [] {}, {.requests = status()});
  settle(runtime.cpu(0));
  while (runtime.drain_for(1ms).unfinished > 5) std::this_thread::yield();  // That task is counted out last.

  const DrainReport report = runtime.drain_for(1ms);
  CHECK_FALSE(report);
  CHECK(report.stuck.size() == 5);
  CHECK_THAT(text_of(report), mentions("5 unfinished") && mentions("task \"gated\"") &&
                                  mentions("waiting for its precondition, " + text_of(gate)) &&
                                  mentions("is blocked on cpu 0, waiting for " + text_of(gate)) &&
                                  mentions("is running on utility 0") && mentions("is queued on utility 0") &&
                                  mentions("callback \"collector\" has 1 response to handle"));
  gate.trigger();
  hold.release();
  CHECK(runtime.drain_for(1h));
}

TEST_CASE_METHOD(ShutdownFixture, "a timed drain names the phases and instances that hold work up") {
  const Barrier phase = Barrier::create("step", 2);
  phase.arrive();
  const Memory memory = runtime.create_memory(64);
  const InstanceLayout whole{Rect::of_size(64), {{0, 1}}};
  memory.create_instance("old", whole).destroy(phase);
  const Event ready = memory.create_instance("new", whole).ready();
  runtime.cpus().spawn("use", [] {}, {.after = ready});

  const DrainReport report = runtime.drain_for(0s);
  REQUIRE(report.stuck.size() == 3);
  CHECK(report.stuck[1] == "phase 0 of barrier \"step\" (" + text_of(phase) + ") has 1 of 2 arrivals");
  CHECK_THAT(report.stuck[2], mentions("\"new\"") && mentions(text_of(ready)) && mentions("destructions"));
  phase.arrive();
  CHECK(runtime.drain_for(1h));
}

TEST_CASE_METHOD(ShutdownFixture, "shutdown cancels what can never run, and answers for it") {
  const UserEvent never = UserEvent::create();
  const Event gated = runtime.cpus().spawn("gated", [] {}, {.requests = status(), .after = never});
  runtime.cpus().spawn("behind", [] {}, {.requests = status(), .after = gated});
  runtime.cpus().spawn("blocked", [never] { never.wait(); }, {.requests = status()});
  const std::array cycle{UserEvent::create(), UserEvent::create()};
  cycle[0].trigger(cycle[1]);
  cycle[1].trigger(cycle[0]);
  WaitResult outsider_saw = WaitResult::TRIGGERED;
  std::jthread outsider([&] { outsider_saw = cycle[0].wait_faultaware(); });

  CHECK(runtime.shutdown() == 0);
  outsider.join();
  CHECK(outsider_saw == WaitResult::POISONED);
  CHECK(runtime.ledger() == Ledger{.requested = 3, .delivered = 3});
  for (const auto& response : collector.all()) {
    CHECK_THAT(text_of(response), mentions("(code -998): \"the runtime shut down\""));
  }
  CHECK(errors.lines() == 1);
  CHECK_THAT(errors.text(), mentions("shutdown is cancelling unfinished work (3 in all)"));
  CHECK_NOTHROW(never.trigger());
}

TEST_CASE_METHOD(ShutdownFixture, "shutdown wakes a callback that waits for something that never comes") {
  WaitResult seen = WaitResult::TRIGGERED;
  const Callback stuck = runtime.register_callback(
      "stuck", [&](const ProfilingResponse&) { seen = UserEvent::create().wait_faultaware(); });
  ProfilingRequestSet requests;
  requests.add_request(runtime.utility(), stuck).add_measurement<OperationStatus>();
  runtime.cpus().spawn("never", [] {}, {.requests = requests, .after = UserEvent::create()});
  runtime.shutdown();
  CHECK(seen == WaitResult::POISONED);
}

TEST_CASE_METHOD(ShutdownFixture, "a deadline cancels work that would go on for ever") {
  std::latch started(2);
  const auto endless = [&] {
    started.count_down();
    while (!this_task::cancellation_requested()) std::this_thread::yield();
  };
  runtime.io().spawn("endless", endless, {.requests = status()});
  runtime.io().spawn("queued", [] {}, {.requests = status()});
  const auto napper = [&] {
    started.count_down();
    UserEvent::create().wait_for(1h);
  };
  runtime.cpus().spawn("napper", napper, {.requests = status()});
  std::function<void()> respawn = [&] { runtime.cpus().spawn("respawn", respawn, {.priority = -1}); };
  respawn();
  started.wait();
  CHECK(runtime.shutdown({.deadline = 10ms}) == 0);
  const std::vector<OwnedProfilingResponse> responses = collector.all();
  CHECK(responses.size() == 3);
  for (const auto& response : responses)
    CHECK(response.get<OperationStatus>().value().error_code == Faults::ERROR_CANCELLED);
}

TEST_CASE_METHOD(ShutdownFixture, "shutdown can follow an event, and says if that did not trigger") {
  const UserEvent event = UserEvent::create();
  SECTION("triggered") {
    const std::jthread late([&] { event.trigger(runtime.cpus().spawn("launched meanwhile", [] {})); });
    CHECK(runtime.shutdown({.after = event}) == 0);
  }
  SECTION("poisoned") {
    event.cancel();
    CHECK(runtime.shutdown({.after = event}) == 1);
    CHECK(runtime.shutdown() == 1);
  }
  SECTION("too late") { CHECK(runtime.shutdown({.after = event, .deadline = 1ms}) == 1); }
}

TEST_CASE("launches that race with shutdown are either refused or run") {
  const int size = EACH_SIZE();
  for (int round = 0; round < 20; ++round) {
    Runtime runtime({.cpus = size});
    Collector collector(runtime);
    std::atomic<std::uint64_t> accepted{0};
    std::atomic<std::uint64_t> ran{0};
    const auto launch_until_refused = [&] {
      try {
        for (;; ++accepted)
          runtime.cpus().spawn("task", [&] { ++ran; }, {.requests = collector.requests<OperationStatus>()});
      } catch (const UsageError&) {
        return;
      }
    };
    std::array launchers{std::jthread(launch_until_refused), std::jthread(launch_until_refused)};
    while (accepted == 0) std::this_thread::yield();
    runtime.shutdown();
    for (std::jthread& launcher : launchers) launcher.join();
    REQUIRE(ran == accepted);
    REQUIRE(runtime.ledger() == Ledger{.requested = accepted, .delivered = accepted});
  }
}

// The wait that keeps its processor.
#include "support/harness.h"

namespace {

/// Starts a task that holds `processor` until `event` fires.
Future<WaitResult> hold_until(Processor processor, Event event, const LaunchOptions& options = {}) {
  const UserEvent started = UserEvent::create();
  auto result = processor.spawn(
      "holder",
      [=] {
        started.trigger();
        return event.wait_holding_processor();
      },
      options);
  started.wait();
  return result;
}

}  // namespace

TEST_CASE("nothing else runs on a held processor, and its wait is not listed") {
  Runtime runtime({.cpus = EACH_SIZE()});
  Collector collector(runtime);
  const UserEvent earlier_gate = UserEvent::create();
  const Event earlier = runtime.cpu(0).spawn("earlier", [=] { earlier_gate.wait(); });
  const UserEvent gate = UserEvent::create();
  const auto holder =
      hold_until(runtime.cpu(0), gate, {.requests = collector.requests<OperationEventWaits>()});
  earlier_gate.trigger();
  const Event urgent = runtime.cpu(0).spawn("urgent", [] {}, {.priority = INT_MAX});
  CHECK(urgent.wait_for(20ms) == WaitResult::TIMED_OUT);
  CHECK_FALSE(earlier.has_triggered());
  gate.trigger();
  CHECK(holder.get() == WaitResult::TRIGGERED);
  CHECK(collector.only().get<OperationEventWaits>()->intervals.empty());
  CHECK(urgent.has_triggered());
  CHECK(earlier.has_triggered());
}

TEST_CASE("a group's work goes to the member that is not held") {
  Runtime runtime({.cpus = 4});
  const UserEvent gate = UserEvent::create();
  for (std::size_t i = 0; i < 3; ++i) hold_until(runtime.cpu(i), gate);
  for (int round = 0; round < 20; ++round) {
    CHECK(gate.wait_for(1ms) == WaitResult::TIMED_OUT);  // Long enough for all four to fall asleep.
    CHECK(runtime.cpus().spawn("where", Processor::current).get() == runtime.cpu(3));
  }
  gate.trigger();
}

TEST_CASE("a holding wait ends by time-out, poison, cancellation or shutdown") {
  const CapturedStderr errors;
  Runtime runtime({.cpus = EACH_SIZE()});
  const UserEvent never = UserEvent::create();
  CHECK(runtime.cpu(0).spawn("timed", [=] { return never.wait_holding_processor(1ms); }).get() ==
        WaitResult::TIMED_OUT);
  CHECK(never.wait_holding_processor(1ms) == WaitResult::TIMED_OUT);

  const UserEvent doomed = UserEvent::create();
  const auto poisoned = hold_until(runtime.cpu(0), doomed);
  doomed.cancel();
  CHECK(poisoned.get() == WaitResult::POISONED);

  const Event cancelled = hold_until(runtime.cpu(0), never);
  CHECK(cancelled.cancel());
  CHECK(cancelled.wait_faultaware() == WaitResult::POISONED);

  const Event left = hold_until(runtime.cpu(0), never);
  const Event behind = runtime.cpu(0).spawn("behind", [] {});
  CHECK(runtime.shutdown() == 0);
  CHECK(left.state() == EventState::POISONED);
  CHECK(behind.state() == EventState::POISONED);
}

#include "job.h"

TEST_CASE("an event can be watched, triggered and poisoned from any node", "[.job]") {
  Job job;
  Runtime& runtime = job.runtime;
  const auto events =
      runtime.all_gather(std::array{UserEvent::create(), UserEvent::create(), UserEvent::create()});
  const auto [plain, follower, doomed] = events[0].value();
  const Event leader = events[2].value()[0];
  const Event merged = Event::merge({plain, follower});
  CHECK(plain.state() == EventState::PENDING);
  CHECK(plain.wait_for(1ms) == WaitResult::TIMED_OUT);
  runtime.rendezvous();
  if (runtime.node() == 1) {
    plain.trigger();
    CHECK(plain.has_triggered());
    CHECK_REFUSED(plain.trigger(), UsageError, "already been triggered");
    follower.trigger(leader);
    CHECK(doomed.cancel());
    CHECK(follower.state() == EventState::PENDING);
    events[2].value()[0].trigger();
    CHECK_REFUSED(Event(EventId{plain.id + 12345}).state(), UsageError, "not an event of this runtime");
  }
  CHECK(merged.wait_faultaware() == WaitResult::TRIGGERED);
  CHECK(doomed.wait_faultaware() == WaitResult::POISONED);
  job.finish();
  CHECK(follower.state() == EventState::TRIGGERED);
  if (runtime.node() != 0)
    CHECK_REFUSED(events[0].value()[0].state() == Event(EventId{plain.id + 1}).state(), UsageError,
                  "the job has shut down");
}

// It needs processes of its own, in which all nodes number their events alike.
TEST_CASE("the poison of one node's events does not spread to those of another", "[.fresh-job]") {
  Job job;
  std::array<UserEvent, 64> own;
  std::ranges::generate(own, [] { return UserEvent::create(); });
  const auto events = job.runtime.all_gather(own);
  for (const UserEvent event : own) {
    if (job.runtime.node() == 1) {
      event.cancel();
    } else {
      event.trigger();
    }
  }
  job.runtime.rendezvous();
  for (const Event event : events[1].value()) CHECK(event.wait_faultaware() == WaitResult::POISONED);
  for (const Event event : events[2].value()) CHECK(event.wait_faultaware() == WaitResult::TRIGGERED);
  job.finish();
}

TEST_CASE("the origin of poison is known on every node", "[.job]") {
  Job job;
  const CapturedStderr errors;
  const auto events = job.runtime.broadcast(std::array{UserEvent::create(), UserEvent::create()}, 1);
  const Event subscribed = job.runtime.cpus().spawn("subscribed", nothing, {.after = events[0]});
  job.runtime.rendezvous();
  if (job.runtime.node() == 1) {
    events[0].trigger(job.cpu(2).spawn(job.fail, {}));
    events[1].cancel("enough");
  }
  job.runtime.rendezvous();
  CHECK_REFUSED(subscribed.wait(), PoisonedEventError, "is poisoned: task \"fail\"");
  CHECK_REFUSED(events[1].has_triggered(), PoisonedEventError, "was cancelled: \"enough\"");
  job.finish();
}

TEST_CASE("a closure that another node's news discards may call that node from its destructor", "[.job]") {
  Job job;
  const auto events = job.runtime.broadcast(std::array{UserEvent::create(), UserEvent::create()}, 1);
  const auto waiting_for = [&](Event after) {
    const std::shared_ptr<void> guard(nullptr,
                                      [=](void* /*nothing*/) { static_cast<void>(events[1].state()); });
    return job.runtime.cpus().spawn("guarded", [guard] {}, {.after = after});
  };
  const auto tasks = job.runtime.broadcast(std::array{waiting_for(events[0]), waiting_for(events[1])});
  if (job.runtime.node() == 1) {
    events[0].cancel();
    CHECK(tasks[1].cancel());
  }
  for (const Event task : tasks) CHECK(task.wait_faultaware() == WaitResult::POISONED);
  job.runtime.rendezvous();
  if (job.runtime.node() == 1) events[1].trigger();
  job.finish();
}

TEST_CASE("another node's waiting task can be given a new priority", "[.job]") {
  Job job({.cpus = 1});
  std::vector<int> order;
  const UserEvent gate = UserEvent::create();
  const Processor cpu = job.runtime.cpu(0);
  cpu.spawn("first", [&] { order.push_back(1); }, {.after = gate});
  const Event second =
      job.runtime.broadcast(cpu.spawn("second", [&] { order.push_back(2); }, {.after = gate}));
  if (job.runtime.node() == 1) CHECK(second.set_priority(5));
  job.runtime.rendezvous();
  cpu.spawn("open", [=] { gate.trigger(); });
  job.finish();
  CHECK(order == (job.runtime.node() == 0 ? std::vector{2, 1} : std::vector{1, 2}));
}

TEST_CASE("nodes meet at a barrier, and its response names the last to arrive", "[.job]") {
  Job job;
  Runtime& runtime = job.runtime;
  const auto nodes = static_cast<std::uint32_t>(runtime.nodes().size());
  Barrier phase = runtime.broadcast(Barrier::create("step", nodes));
  for (int i = 0; i < 20; ++i, phase = phase.next()) {
    phase.arrive();
    phase.wait();
  }
  if (runtime.node() == 1) phase.add_requests(job.collector.requests<OperationBarrierArrivals>());
  if (runtime.node() != 2) phase.arrive();
  runtime.rendezvous();
  const Event late = runtime.broadcast(
      runtime.node() == 2 ? runtime.cpu(1).spawn("late", [=] { phase.arrive(); }) : Event(), 2);
  phase.wait();
  if (runtime.node() == 1) {
    const OperationBarrierArrivals arrivals = job.collector.next().get<OperationBarrierArrivals>().value();
    CHECK(arrivals.phase == 20);
    CHECK(arrivals.last.task == late);
    CHECK(arrivals.last.proc == job.node(2).processors[1]);
    CHECK_REFUSED(phase.arrive(), UsageError, "too many arrivals");
    CHECK_REFUSED(phase.add_requests(job.collector.requests<OperationStatus>()), UsageError, "it has fired");
    CHECK(runtime.ledger().requested == 1);
    const Barrier next = phase.next();
    phase.destroy();
    CHECK(next.state() == EventState::POISONED);
  }
  job.finish();
}

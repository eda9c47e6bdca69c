// How responses reach their callbacks, and how the ledger counts them.
#include <algorithm>
#include <atomic>
#include <thread>

#include "support/harness.h"

namespace {

ProfilingRequestSet status_for(Processor processor, CallbackId callback, int priority = 0) {
  return Collector::set_of(
      ProfilingRequest(processor, callback, priority).add_measurement<OperationStatus>());
}

}  // namespace

TEST_CASE("the ledger counts each way of settling a request") {
  const CapturedStderr errors;
  Runtime runtime({.cpus = EACH_SIZE()});
  Collector collector(runtime);
  ProfilingRequestSet requests = Collector(runtime).requests<OperationStatus>();  // Its callback is retired.
  requests.add_request(collector.request<OperationStatus>());
  requests.add_request(collector.request<OperationAbnormalStatus>().set_report_if_empty());
  requests.add_request(collector.request<OperationAbnormalStatus>());
  requests.add_request(collector.request<>());
  requests.add_request(ProcessorId(), CallbackId()).add_measurement<OperationStatus>();
  const UserEvent gate = UserEvent::create();
  for (int i = 0; i < 100; ++i) runtime.cpus().spawn("task", [] {}, {.requests = requests, .after = gate});
  CHECK(runtime.ledger().outstanding() == 400);
  gate.trigger();
  CHECK(collector.all().size() == 200);
  CHECK(runtime.ledger() == Ledger{.requested = 600, .delivered = 200, .suppressed = 300, .dropped = 100});
  CHECK_THAT(errors.text(), mentions("callback \"collector\" has been retired"));
}

TEST_CASE("100,000 responses are each seen once, and none is a task") {
  Runtime runtime({.cpus = EACH_SIZE()});
  std::vector<int> times_seen(100'000);
  int with_events = 0;
  const Callback tick = runtime.register_callback("tick", [&](const ProfilingResponse& response) {
    ++times_seen[response.user_data<std::size_t>()];
    with_events += this_task::finish_event().exists() ? 1 : 0;
  });
  // If callbacks were operations, this would be attached to them too.
  runtime.add_standing_request(ProfilingRequest());
  for (std::size_t i = 0; i < times_seen.size(); ++i) {
    ProfilingRequestSet requests;
    requests.add_request(runtime.utility(), tick).add_measurement<OperationStatus>().add_user_data(i);
    runtime.cpus().spawn("empty", [] {}, {.requests = requests});
  }
  runtime.drain();
  CHECK(std::ranges::count(times_seen, 1) == 100'000);
  CHECK(with_events == 0);
  CHECK(runtime.ledger() == Ledger{.requested = 200'000, .delivered = 100'000, .suppressed = 100'000});
}

TEST_CASE("a lone response arrives although its sender goes straight on to a long task") {
  Runtime runtime({.cpus = EACH_SIZE()});
  Collector collector(runtime);
  std::latch answered(1);
  const UserEvent gate = UserEvent::create();
  runtime.cpu(0).spawn("lone", [] {}, {.requests = collector.requests<OperationStatus>(), .after = gate});
  runtime.cpu(0).spawn("long", [&] { answered.wait(); }, {.after = gate});
  gate.trigger();
  CHECK(collector.next().has_measurement<OperationStatus>());
  answered.count_down();
  runtime.drain();
}

TEST_CASE("a callback runs on the processor named, at the priority named") {
  Runtime runtime({.cpus = EACH_SIZE()});
  const Processor target = runtime.cpu(0);
  std::vector<int> order;
  const Callback note = runtime.register_callback("note", [&](const ProfilingResponse& response) {
    order.push_back(Processor::current() == target ? response.user_data<int>() : 0);
  });
  ProfilingRequestSet requests;
  for (const int priority : {-4, 1, 9}) {
    requests.add_request(target, note)
        .add_measurement<OperationStatus>()
        .set_priority(priority)
        .add_user_data(priority);
  }
  Hold hold(target);
  runtime.utility().spawn("measured", [] {}, {.requests = requests}).wait();
  target.spawn("between", [&] { order.push_back(5); }, {.priority = 5});
  hold.release();
  runtime.drain();
  CHECK(order == std::vector{9, 5, 1, -4});
}

TEST_CASE("a callback can run on a group") {
  Runtime runtime({.cpus = EACH_SIZE()});
  std::atomic<int> on_cpus{0};
  const Callback count = runtime.register_callback("count", [&](const ProfilingResponse&) {
    on_cpus += Processor::current().kind() == ProcessorKind::CPU ? 1 : 0;
  });
  for (int i = 0; i < 1000; ++i)
    runtime.cpus().spawn("task", [] {}, {.requests = status_for(runtime.cpus(), count)});
  runtime.drain();
  CHECK(on_cpus == 1000);
}

TEST_CASE("a callback never runs inside the launch or the measured task") {
  Runtime runtime({.cpus = EACH_SIZE()});
  const Processor shared = runtime.cpu(0);
  std::string order;
  const Callback note = runtime.register_callback("note", [&](const ProfilingResponse&) { order += 'c'; });
  shared.spawn("launcher", [&] {
    ProfilingRequestSet requests;
    requests.add_request(shared, note).set_report_if_empty().set_priority(1);
    requests.add_request(shared, note).add_measurement<OperationProcessorUsage>().set_priority(1);
    shared.spawn("measured", [&] { order += 'm'; }, {.requests = requests});
    order += 'l';
  });
  runtime.drain();
  CHECK(order == "lcmc");
}

TEST_CASE("responses are queued before the finish event fires") {
  Runtime runtime({.cpus = EACH_SIZE()});
  int handled = 0;
  const Callback count = runtime.register_callback("count", [&](const ProfilingResponse&) { ++handled; });
  for (int round = 1; round <= 500; ++round) {
    const Event task =
        runtime.cpus().spawn("measured", [] {}, {.requests = status_for(runtime.utility(), count)});
    REQUIRE(runtime.utility().spawn("behind", [&] { return handled; }, {.after = task}).get() == round);
  }
}

TEST_CASE("a callback may wait, throw or spawn, and those behind it go on") {
  const CapturedStderr errors;
  Runtime runtime({.cpus = EACH_SIZE()});
  const UserEvent gate = UserEvent::create();
  std::string waited_for;
  const Callback waits = runtime.register_callback("waits", [&](const ProfilingResponse& response) {
    gate.wait();
    waited_for = response.user_text();
  });
  const Callback throws =
      runtime.register_callback("throws", [](const ProfilingResponse&) { throw std::logic_error("oops"); });
  const Callback spawns = runtime.register_callback(
      "spawns", [&](const ProfilingResponse&) { runtime.cpus().spawn("open", [&] { gate.trigger(); }); });
  ProfilingRequestSet requests;
  for (const CallbackId callback : {waits.id(), throws.id(), spawns.id()}) {
    requests.add_request(runtime.utility(), callback)
        .add_measurement<OperationStatus>()
        .add_user_data("still here");
  }
  const Event task = runtime.cpus().spawn("measured", [] {}, {.requests = requests});
  runtime.drain();
  CHECK(waited_for == "still here");
  CHECK(task.has_triggered());
  CHECK(runtime.ledger() == Ledger{.requested = 3, .delivered = 3, .threw = 1});
  CHECK(errors.text() == "debrief: callback \"throws\" threw \"oops\"\n");
}

TEST_CASE("1,024 requests on one task are each answered, with payloads up to the limit") {
  Runtime runtime({.cpus = EACH_SIZE()});
  Collector collector(runtime);
  const auto payload = [](std::size_t i) { return std::string(i == 500 ? limits::data_bytes : i * 67, 'p'); };
  ProfilingRequestSet requests;
  for (std::size_t i = 0; i < 1024; ++i)
    requests.add_request(collector.request<OperationStatus>()).add_user_data(payload(i));
  runtime.cpus().spawn("popular", [] {}, {.requests = requests});
  requests.clear();
  const std::vector<OwnedProfilingResponse> responses = collector.all();
  REQUIRE(responses.size() == 1024);
  std::size_t i = 0;
  CHECK(std::ranges::all_of(responses,
                            [&](const auto& response) { return response.user_text() == payload(i++); }));
}

TEST_CASE("ending a registration lets its queued responses run first") {
  Runtime runtime({.cpus = EACH_SIZE()});
  const auto scope = [&](Processor target) {
    const auto handled = std::make_shared<int>(0);
    {
      const Callback count =
          runtime.register_callback("count", [handled](const ProfilingResponse&) { ++*handled; });
      const ProfilingRequestSet requests = status_for(target, count, -1);
      Event last;
      for (int i = 0; i < 1000; ++i)
        last = runtime.cpus().spawn("task", [] {}, {.requests = requests, .after = last});
      last.wait();
    }
    return *handled == 1000 && handled.use_count() == 1;
  };
  CHECK(scope(runtime.utility()));
  CHECK(runtime.cpu(0).spawn("on the callback's own processor", [&] { return scope(runtime.cpu(0)); }).get());
}

TEST_CASE("a registration that ends while responses arrive settles each of them") {
  const CapturedStderr errors;
  Runtime runtime({.cpus = EACH_SIZE()});
  std::uint64_t handled = 0;
  for (int round = 0; round < 300; ++round) {
    std::atomic<std::uint64_t> local{0};
    Callback count = runtime.register_callback("count", [&](const ProfilingResponse&) { ++local; });
    for (int i = 0; i < 20; ++i)
      runtime.cpus().spawn("task", [] {}, {.requests = status_for(runtime.cpus(), count)});
    count = {};
    handled += local;
  }
  runtime.drain();
  CHECK(runtime.ledger() == Ledger{.requested = 6000, .delivered = handled, .dropped = 6000 - handled});
}

TEST_CASE("a callback may end its own registration, and is not called again") {
  const CapturedStderr errors;
  Runtime runtime({.cpus = EACH_SIZE()});
  Callback once;
  std::string seen;
  once = runtime.register_callback("once", [&, captured = std::string(40, 'c')](const ProfilingResponse&) {
    once = {};
    seen += captured;
  });
  Hold hold(runtime.utility());
  for (int i = 0; i < 3; ++i)
    runtime.cpus().spawn("task", [] {}, {.requests = status_for(runtime.utility(), once)}).wait();
  hold.release();
  runtime.drain();
  CHECK(runtime.ledger() == Ledger{.requested = 3, .delivered = 1, .dropped = 2});
  CHECK(seen == std::string(40, 'c'));
}

TEST_CASE("a released callback lasts until shutdown, and a registration may outlive its runtime") {
  const auto handled = std::make_shared<int>(0);
  Callback survivor;
  {
    Runtime runtime({.cpus = EACH_SIZE()});
    const CallbackId count =
        runtime.register_callback("count", [handled](const auto&) { ++*handled; }).release();
    survivor = runtime.register_callback("survivor", [handled](const ProfilingResponse&) {});
    runtime.cpus().spawn("task", [] {}, {.requests = status_for(runtime.utility(), count)});
  }
  CHECK(*handled == 1);
  CHECK(handled.use_count() == 1);

  Runtime next({.cpus = 1});
  Collector collector(next);
  survivor = {};
  next.cpus().spawn("task", [] {}, {.requests = collector.requests<OperationStatus>()});
  CHECK(collector.all().size() == 1);
}

TEST_CASE("a registration that is slow to end says what it is waiting for") {
  const CapturedStderr errors;
  Runtime runtime({.cpus = EACH_SIZE(), .budget_patience = 1ms});
  const UserEvent gate = UserEvent::create();
  Callback stuck = runtime.register_callback("stuck", [gate](const ProfilingResponse&) { gate.wait(); });
  runtime.cpus().spawn("task", [] {}, {.requests = status_for(runtime.utility(), stuck)}).wait();
  runtime.io().spawn("open once warned", [&] {
    while (errors.lines() == 0) std::this_thread::yield();
    gate.trigger();
  });
  stuck = {};
  runtime.drain();
  CHECK_THAT(errors.text(), mentions("callback \"stuck\" is going out of scope"));
}

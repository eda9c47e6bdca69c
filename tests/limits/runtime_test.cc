// The runtime at its limits and just past them.
#include "limits/memory_cap.h"
#include "support/harness.h"

TEST_CASE_METHOD(MemoryCap<>, "a name, a fault's details and a reason of 16 MiB come back whole") {
  Runtime runtime({.cpus = 1});
  Collector collector(runtime);
  const ProfilingRequestSet requests = collector.requests<OperationIdentity, OperationStatus>();
  const Processor cpu = runtime.cpu(0);
  const std::string most(limits::data_bytes, 'x');
  const std::string more = most + 'x';

  cpu.spawn(most, [&] { this_task::report_fault(1, most); }, {requests});
  const OwnedProfilingResponse faulted = collector.only();
  CHECK((faulted.get<OperationIdentity>()->name == most));
  CHECK((faulted.get<OperationStatus>()->error_details.text() == most));
  const CapturedStderr errors;
  CHECK(cpu.spawn(more, [] { return 1; }, {requests}).get() == 1);
  const std::string clipped = collector.only().get<OperationIdentity>()->name;
  CHECK((clipped.size() == most.size() && clipped != most));
  CHECK_REFUSED(this_task::report_fault(1, more), LimitError, "fault");

  const Event waiting = cpu.spawn("waiting", [] {}, {requests, UserEvent::create()});
  CHECK_REFUSED(waiting.cancel(more), LimitError, "reason");
  CHECK(waiting.cancel(most));
  CHECK((collector.only().get<OperationStatus>()->error_details.text() == most));
}

TEST_CASE_METHOD(MemoryCap<>, "a fill value may have 16 MiB") {
  const Runtime runtime({.cpus = 1});
  const Rect point = Rect::of_size(1);
  const RegionInstance data = runtime.memory().create_instance("data", {point, {{0, limits::data_bytes}}});
  std::vector<std::byte> value(limits::data_bytes);
  CHECK(Transfer(point).fill({data, 0}, value).launch("fill", {.after = data.ready()}).wait_faultaware() ==
        WaitResult::TRIGGERED);
  value.emplace_back();
  CHECK_REFUSED(Transfer(point).fill({data, 0}, value), LimitError, "16777217 bytes");
  data.destroy();
}

TEST_CASE_METHOD(MemoryCap<>, "a layout may have 2^60 bytes, and only fails to be allocated") {
  const Runtime runtime({.cpus = 1});
  constexpr auto most = static_cast<Coordinate>(limits::layout_size);
  const CapturedStderr errors;
  const RegionInstance vast = runtime.memory().create_instance("vast", {Rect::of_size(most), {{0, 1}}});
  CHECK(vast.ready().wait_faultaware() == WaitResult::POISONED);
  vast.destroy();
  CHECK_REFUSED(runtime.memory().create_instance("more", {Rect::of_size(most + 1), {{0, 1}}}), LimitError,
                "2^60");
}

TEST_CASE_METHOD(MemoryCap<>, "1,024 requests can stand, and all are answered") {
  Runtime runtime({.cpus = 1});
  Collector collector(runtime);
  const ProfilingRequest request = collector.request<OperationStatus>();
  for (std::size_t i = 0; i < limits::requests_per_set; ++i) runtime.add_standing_request(request);
  CHECK_REFUSED(runtime.add_standing_request(request), LimitError, "at most 1024 standing requests");
  runtime.cpu(0).spawn("task", [] {});
  CHECK(collector.all().size() == 1024);
}

TEST_CASE_METHOD(MemoryCap<>, "a merge may have a million inputs") {
  const Runtime runtime({.cpus = 1});
  std::vector<UserEvent> inputs(1'000'000);
  std::ranges::generate(inputs, UserEvent::create);
  const Event merged = Event::merge(std::vector<Event>(inputs.begin(), inputs.end()));
  for (const UserEvent input : std::span(inputs).subspan(1)) input.trigger();
  CHECK(merged.state() == EventState::PENDING);
  inputs[0].trigger();
  CHECK(merged.state() == EventState::TRIGGERED);
}

TEST_CASE_METHOD(MemoryCap<>, "1,048,576 barriers can exist at once") {
  const Runtime runtime({.cpus = 1});
  std::vector<Barrier> barriers(limits::barriers);
  std::ranges::generate(barriers, [] { return Barrier::create("one of many", 1); });
  CHECK_REFUSED(Barrier::create("another", 1), LimitError, "at most 1048576 barriers");
  barriers.back().arrive();
  CHECK(barriers.back().has_triggered());
  for (const Barrier barrier : barriers) barrier.destroy();
  CHECK_NOTHROW(Barrier::create("another", 1).destroy());
}

TEST_CASE_METHOD(MemoryCap<1>, "a runtime whose threads the system refuses says so, and leaves none behind") {
  SKIP_IF(DEBRIEF_UNDER_SANITIZER ? "a sanitizer rules out a cap on memory" : "");
  CHECK_REFUSED(Runtime({.cpus = 1024, .stack_size = 64 << 10}), LimitError, "refuses a thread for cpu");
  const Runtime runtime({.cpus = 1});
  CHECK(runtime.cpu(0).spawn("after", [] { return 1; }).get() == 1);
}

// The system reserves 8 MiB for each thread's stack, and the cap counts that.
TEST_CASE_METHOD(MemoryCap<10>, "each setting is taken at its ends, and refused just past them") {
  const auto start = [](const Config& config) { return Runtime(config).config(); };
  CHECK(start({.cpus = 1024, .stack_size = 64 << 10}).cpus == limits::processors_per_kind);
  CHECK(start({.cpus = 1, .utility = 1024, .stack_size = 64 << 10}).utility == 1024);
  CHECK_REFUSED(start({.cpus = 1025}), UsageError, "cpus");
  CHECK_REFUSED(start({.utility = 1025}), UsageError, "utility");
  CHECK_REFUSED(start({.io = 1025}), UsageError, "io");
  CHECK_REFUSED(start({.channels = 1025}), UsageError, "channels");
  CHECK_REFUSED(start({.stack_size = (64 << 10) - 1}), UsageError, "stack_size");
  CHECK_REFUSED(start({.stack_size = (1 << 30) + 1}), UsageError, "stack_size");
  for (const std::size_t budget : {1UL << 12U, 1UL << 40U})
    CHECK(start({.cpus = 1, .response_budget = budget}).response_budget == budget);
  for (const std::size_t budget : {(1UL << 12U) - 1, (1UL << 40U) + 1})
    CHECK_REFUSED(start({.response_budget = budget}), UsageError, "response_budget");
  CHECK(start({.cpus = 1, .node_timeout = 10ms}).node_timeout == 10ms);
  CHECK_REFUSED(start({.node_timeout = 10ms - 1ns}), UsageError, "node_timeout");
  CHECK_REFUSED(start({.node = limits::nodes}), UsageError, "0 to 65534");
}

// These two are left out of the suite, for their time and their 13 GiB.
TEST_CASE_METHOD(MemoryCap<>, "a barrier has 67,108,864 phases", "[.vast]") {
  const Runtime runtime({.cpus = 1});
  Barrier phase = Barrier::create("long-lived", 1);
  for (std::size_t i = 1; i < limits::phases_per_barrier; ++i) {
    phase.arrive();
    phase = phase.next();
  }
  CHECK_REFUSED(phase.next(), LimitError, "has had its 67108864 phases");
  phase.arrive();
  CHECK(phase.has_triggered());
  phase.destroy();
}

TEST_CASE_METHOD(MemoryCap<16>, "33,554,432 events can be pending", "[.vast]") {
  const Runtime runtime({.cpus = 1});
  std::vector<UserEvent> events(limits::pending_events);
  std::ranges::generate(events, UserEvent::create);
  CHECK_REFUSED(UserEvent::create(), LimitError, "at most 33554432 events");
  CHECK_REFUSED(runtime.cpu(0).spawn("another", [] {}), LimitError, "at most 33554432 events");
  for (const UserEvent event : events) event.trigger();
  CHECK(runtime.cpu(0).spawn("another", [] { return 1; }).get() == 1);
}

// What a task's measurements say.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "support/harness.h"

namespace {

struct BytesTouched {
  static constexpr int ID = PMID_REALM_LAST + 16;
  long bytes;
};

struct MeasurementFixture {
  Runtime runtime{{.cpus = EACH_SIZE()}};
  Collector collector{runtime};
};

}  // namespace

TEST_CASE_METHOD(MeasurementFixture,
                 "a task is charged for its own work, and not for what ran while it waited") {
  const auto first = [] {
    this_task::record(BytesTouched{4096});
    burn(5ms);
    Processor::current()
        .spawn("second",
               [] {
                 this_task::record(BytesTouched{1});
                 burn(50ms);
               })
        .wait();
  };
  runtime.cpus().spawn(
      "first", first,
      {.requests =
           collector.requests<BytesTouched, OperationEventWaits, OperationTimeline, OperationCpuUsage>()});
  const OwnedProfilingResponse response = collector.only();
  INFO(response);
  CHECK(response.get<BytesTouched>().value().bytes == 4096);
  const OperationEventWaits waits = response.get<OperationEventWaits>().value();
  CHECK(waits.intervals.size() == 1);
  CHECK(waits.blocked_time() >= 49ms);
  CHECK(response.get<OperationTimeline>().value().run_time().value() - waits.blocked_time() >= 4900us);
  const Duration cpu_time = response.get<OperationCpuUsage>().value().cpu_time;
  CHECK(cpu_time >= 5ms);
  CHECK(cpu_time < 25ms);
}

TEST_CASE_METHOD(MeasurementFixture, "page faults are counted for the task that took them") {
  const auto touch = [](std::size_t pages) {
    const std::size_t page = sysconf(_SC_PAGESIZE);
    auto* memory =
        static_cast<char*>(mmap(nullptr, pages * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    madvise(memory, pages * page, MADV_NOHUGEPAGE);
    for (std::size_t i = 0; i < pages; ++i) static_cast<volatile char*>(memory)[i * page] = 1;
    munmap(memory, pages * page);
  };
  const auto body = [&] {
    touch(1000);
    Processor::current().spawn("greedy", [&] { touch(20'000); }).wait();
  };
  runtime.cpus().spawn("modest", body, {.requests = collector.requests<OperationCpuUsage>()});
  const std::uint64_t faults = collector.only().get<OperationCpuUsage>().value().minor_faults;
  CHECK(faults >= 1000);
  CHECK(faults < 10'000);
}

TEST_CASE_METHOD(MeasurementFixture, "only waits that block are listed, in order and within the task's run") {
  const std::array gates{UserEvent::create(), UserEvent::create()};
  const auto body = [&] {
    Event().wait();
    gates[0].wait();
    gates[0].wait();
    gates[1].wait_faultaware();
  };
  runtime.cpu(0).spawn("waiter", body,
                       {.requests = collector.requests<OperationEventWaits, OperationTimeline>()});
  for (const UserEvent gate : gates) {
    settle(runtime.cpu(0));
    gate.trigger();
  }
  const OwnedProfilingResponse response = collector.only();
  const auto waits = response.get<OperationEventWaits>().value().intervals;
  const OperationTimeline timeline = response.get<OperationTimeline>().value();
  REQUIRE(waits.size() == 2);
  CHECK(waits[0].wait_event == gates[0]);
  CHECK(waits[1].wait_event == gates[1]);
  CHECK(std::ranges::is_sorted(std::array{timeline.start_time, waits[0].wait_start, waits[0].wait_ready,
                                          waits[0].wait_end, waits[1].wait_start, waits[1].wait_ready,
                                          waits[1].wait_end, timeline.end_time}));
}

TEST_CASE_METHOD(MeasurementFixture, "waits past the limit are counted") {
  const auto body = [] {
    for (std::size_t i = 0; i < limits::recorded_waits + 10; ++i)
      Processor::current().spawn("child", [] {}).wait();
  };
  runtime.cpus().spawn("parent", body, {.requests = collector.requests<OperationEventWaits>()});
  const OperationEventWaits waits = collector.only().get<OperationEventWaits>().value();
  CHECK(waits.intervals.size() == 65'536);
  CHECK(waits.unlisted_count == 10);
  CHECK(waits.unlisted_time > 0ns);
}

TEST_CASE_METHOD(MeasurementFixture,
                 "an identity names the creator, the precondition and what made the task ready") {
  const UserEvent gate = UserEvent::create();
  const UserEvent relay = UserEvent::create();
  const Event early = runtime.cpus().spawn("early", [] {}, {.after = gate});
  const Event late = runtime.cpus().spawn("late", [] {}, {.after = early});
  const Event releaser = runtime.cpus().spawn("releaser", [relay] { relay.trigger(); }, {.after = late});
  const bool through_user_event = GENERATE(false, true);
  const Event after = Event::merge({through_user_event ? relay : late, early});
  const std::string name(100, 'n');
  const Event parent = runtime.cpus().spawn("parent", [&] {
    runtime.cpus().spawn(name, [] {}, {.requests = collector.requests<OperationIdentity>(), .after = after});
  });
  parent.wait();
  gate.trigger();
  CHECK(collector.only().get<OperationIdentity>() ==
        OperationIdentity{name, OperationKind::TASK, parent, after, through_user_event ? releaser : late});
}

TEST_CASE_METHOD(MeasurementFixture, "a callback is neither a creator nor an enabler") {
  const UserEvent gate = UserEvent::create();
  const Callback opens = runtime.register_callback("opens", [&](const ProfilingResponse& /*response*/) {
    runtime.cpus().spawn("gated", [] {},
                         {.requests = collector.requests<OperationIdentity>(), .after = gate});
    gate.trigger();
  });
  const ProfilingRequest request =
      ProfilingRequest(runtime.utility(), opens).add_measurement<OperationStatus>();
  runtime.cpus().spawn("heard of", [] {}, {.requests = Collector::set_of(request)});
  CHECK(collector.only().get<OperationIdentity>() ==
        OperationIdentity{.name = "gated", .precondition = gate});
}

TEST_CASE_METHOD(MeasurementFixture, "a registered task goes by its registered name") {
  const auto task = runtime.register_task<int>("relax", [](int /*sweeps*/) {});
  runtime.cpus().spawn(task, 3, {.requests = collector.requests<OperationIdentity>()});
  CHECK(collector.only().get<OperationIdentity>() == OperationIdentity{.name = "relax"});
}

TEST_CASE_METHOD(MeasurementFixture, "a task sent to a group reports the member that took it") {
  const Future<Processor> taker = runtime.cpus().spawn(
      "where", Processor::current, {.requests = collector.requests<OperationProcessorUsage>()});
  CHECK(collector.only().get<OperationProcessorUsage>().value().proc == taker.get());
}

TEST_CASE_METHOD(MeasurementFixture, "named numbers add up, and recording is free where nobody asks") {
  const auto body = [] {
    this_task::add_number("rows", 2);
    this_task::add_number("residual", 0.5);
    this_task::add_number("rows", 3);
    this_task::record(BytesTouched{1});
    return this_task::wants_measurement<BytesTouched>();
  };
  CHECK_FALSE(body());
  CHECK_FALSE(
      runtime.cpus().spawn("count", body, {.requests = collector.requests<OperationNamedNumbers>()}).get());
  CHECK(collector.only().get<OperationNamedNumbers>() ==
        OperationNamedNumbers{{{"rows", 5}, {"residual", 0.5}}});
}

TEST_CASE_METHOD(MeasurementFixture,
                 "a measurement that the task never recorded is absent with that reason") {
  runtime.cpus().spawn("idle", [] {}, {.requests = collector.requests<BytesTouched, OperationStatus>()});
  CHECK(text_of(collector.only().why_absent<BytesTouched>()) == "not reached: the task did not record it");
}

TEST_CASE_METHOD(MeasurementFixture,
                 "a request is answered as soon as it is complete, while the task goes on") {
  ProfilingRequestSet requests;
  requests.add_request(collector.request<OperationStatus>());
  requests.add_request(collector.request<BytesTouched>());
  requests.add_request(collector.request<OperationProcessorUsage>());
  requests.add_request(collector.request<>().set_report_if_empty().add_user_data("at launch"));
  const UserEvent start = UserEvent::create();
  const UserEvent finish = UserEvent::create();
  const auto body = [finish] {
    this_task::record(BytesTouched{7});
    finish.wait();
  };
  runtime.cpus().spawn("slow", body, {.requests = requests, .after = start});
  CHECK(collector.next().user_text() == "at launch");
  start.trigger();
  CHECK(collector.next().has_measurement<OperationProcessorUsage>());
  CHECK(collector.next().has_measurement<BytesTouched>());
  finish.trigger();
  CHECK(collector.only().has_measurement<OperationStatus>());
}

TEST_CASE("a wait inside a wrapped callable counts for it and for its task, and others' work for neither") {
  Runtime runtime({.cpus = 1});
  Collector collector(runtime);
  std::optional<OwnedProfilingResponse> inner;
  const Mailbox mailbox([&](const ProfilingResponse& response) { inner.emplace(response); });
  const auto wait_for_other = [&] { runtime.cpu(0).spawn("other", [] { burn(50ms); }).wait(); };
  runtime.cpu(0).spawn(
      "task",
      Profiled(mailbox, "inner", Mailbox::requests<OperationEventWaits, OperationCpuUsage>(), wait_for_other),
      {.requests = collector.requests<OperationEventWaits, OperationCpuUsage>()});
  const OwnedProfilingResponse outer = collector.only();
  for (const OwnedProfilingResponse& response : {outer, inner.value()}) {
    CHECK(response.get<OperationEventWaits>()->intervals.size() == 1);
    CHECK(response.get<OperationCpuUsage>()->cpu_time < 50ms);
  }
}

#include <algorithm>

#include "job.h"
#include "support/regions.h"
#include "support/scratch.h"

TEST_CASE("every node knows the machine, and values are shared in step", "[.job]") {
  Job job;
  Runtime& runtime = job.runtime;
  const Processor pair = runtime.create_group({runtime.cpu(1), runtime.utility()});
  const auto pairs = runtime.all_gather(pair);
  for (const NodeInfo& node : runtime.nodes()) {
    CHECK(node.host == job.node(0).host);
    CHECK(node.processors.size() == 5);
    CHECK(node.cpus.members() == std::vector(node.processors.begin(), node.processors.begin() + 2));
    CHECK(pairs[node.id].value().members() == std::vector{node.processors[1], node.utility});
    CHECK(node.memories == std::vector{node.memory});
    CHECK(node.memory.capacity() == Config().memory_size);
    CHECK(pairs[node.id]->spawn(job.nothing, {}).wait_faultaware() == WaitResult::TRIGGERED);
    CHECK_FALSE(runtime.is_lost(node.id));
  }
  CHECK_REFUSED(runtime.broadcast(0, runtime.node()), UsageError,
                ", while this node called broadcast from node");
  CHECK(runtime.broadcast(100 + runtime.node(), 2) == 102);
  job.lead([&] {
    CHECK_REFUSED(runtime.broadcast(0, 1), UsageError, "node 1 is shutting down");
    CHECK_REFUSED(runtime.is_lost(60000), UsageError, "there is no node 60000");
  });
  CHECK_REFUSED(runtime.rendezvous(), UsageError, "shutting down");
}

TEST_CASE("another node's processor tells the length of its queue", "[.job]") {
  Job job;
  job.lead([&] {
    const UserEvent gate = UserEvent::create();
    Job::start(job.cpu(1), job.occupy, gate);
    const Event queued = job.cpu(1).spawn(job.nothing, {});
    CHECK(job.cpu(1).queue_length() == 1);
    CHECK(job.cpu(2).queue_length() == 0);
    gate.trigger();
    queued.wait();
    CHECK(job.cpu(1).queue_length() == 0);
  });
}

TEST_CASE("a task on another node is measured like one here", "[.job]") {
  Job job;
  const auto measured = job.runtime.register_task<long>("measured", [](long argument) {
    this_task::add_number("argument", static_cast<double>(argument));
    this_task::add_number("finish", static_cast<double>(this_task::finish_event().id));
  });
  job.lead([&] {
    const UserEvent gate = UserEvent::create();
    const Event first = job.cpu(2).spawn(job.nothing, {}, {.after = gate});
    const Timestamp before = Clock::now();
    Event finished;
    const Event creator = job.runtime.cpus().spawn("creator", [&] {
      finished = job.cpu(1).spawn(measured, 42,
                                  {.requests = job.collector.everything(),
                                   .after = first,
                                   .size = 5,
                                   .tags = {{"i", 1}, {"x", 0.5}, {"method", "lu"}},
                                   .source = {"far.cc", 9}});
    });
    creator.wait();
    const Timestamp spawned = Clock::now();
    gate.trigger();
    finished.wait();
    const Timestamp after = Clock::now();

    const OwnedProfilingResponse response = job.collector.only();
    CHECK(status_of(response).succeeded());
    CHECK(response.node() == 1);
    CHECK(response.clock_error() > 0ns);
    CHECK(response.get<OperationProcessorUsage>()->proc == job.cpu(1));
    CHECK(response.get<OperationFinishEvent>()->finish_event == finished);
    CHECK(response.get<OperationIdentity>() ==
          OperationIdentity{"measured", OperationKind::TASK, creator, first, first});
    CHECK(response.get<OperationLaunch>() == OperationLaunch{"far.cc", 9, job.cpu(1)});
    CHECK(response.get<OperationTags>() ==
          OperationTags{5, {{"i", std::int64_t{1}}, {"x", 0.5}, {"method", "lu"}}});
    CHECK(response.get<OperationNamedNumbers>()->find("argument") == 42);
    CHECK(response.get<OperationNamedNumbers>()->find("finish") == static_cast<double>(finished.id));
    CHECK(response.has_measurement<OperationCpuUsage>());
    const OperationTimeline times = response.get<OperationTimeline>().value();
    CHECK(std::ranges::is_sorted(std::array{before, times.create_time, spawned, times.ready_time,
                                            times.start_time, times.end_time, times.complete_time, after}));
  });
}

TEST_CASE("a callback can be on any node, and the launcher's ledger counts it", "[.job]") {
  Job job;
  const std::string payload(3'000'000, 'p');
  if (job.runtime.node() == 0) {
    ProfilingRequestSet requests;
    for (const NodeId node : {0, 1, 2}) {
      ProfilingRequest request = job.collector.request<OperationStatus>();
      requests.add_request(
          request.set_target(job.node(node).utility, request.callback()).add_user_data(payload));
    }
    requests.add_request(job.collector.request<OperationAbnormalStatus>());
    job.cpu(1).spawn(job.nothing, std::vector<std::byte>(limits::data_bytes), {.requests = requests});
    job.cpu(0).spawn(job.nothing, {}, {.requests = requests});
    job.runtime.drain();
    CHECK(job.runtime.ledger() == Ledger{.requested = 8, .delivered = 6, .suppressed = 2});
  }
  job.finish();
  const std::vector<OwnedProfilingResponse> responses = job.collector.all();
  REQUIRE(responses.size() == 2);
  CHECK(responses[0].node() + responses[1].node() == 1);
  CHECK((responses[0].user_text() == payload));
}

TEST_CASE("a failure on another node comes with its backtrace, and poisons what follows anywhere", "[.job]") {
  Job job;
  job.lead([&] {
    const Event failed = job.cpu(1).spawn(
        job.fail, {}, {.requests = job.collector.requests<OperationStatus, OperationBacktrace>()});
    const OwnedProfilingResponse response = job.collector.only();
    CHECK(status_of(response).error_details.text() == "it broke");
    CHECK_THAT(text_of(response.get<OperationBacktrace>().value()), mentions("job.cc"));

    const Event next = job.cpu(2).spawn(
        job.nothing, {}, {.requests = job.collector.requests<OperationStatus>(), .after = failed});
    CHECK(next.wait_faultaware() == WaitResult::POISONED);
    CHECK(status_of(job.collector.only()).poisoned_event() == failed);
    Job::start(job.cpu(2), job.pause, failed, job.collector.requests<OperationStatus>());
    CHECK(status_of(job.collector.only()).error_code == Faults::ERROR_POISONED_EVENT);
  });
}

TEST_CASE("what cannot go to another node is refused at the call", "[.job]") {
  Job job;
  job.lead([&] {
    CHECK_REFUSED(job.cpu(1).spawn("closure", [] {}), UsageError, "a closure cannot be sent");
    CHECK_REFUSED(job.cpu(1).spawn(TaskId{987654}, {}), UsageError, "was not registered");
    CHECK_REFUSED(job.runtime.create_group({job.cpu(0), job.cpu(1)}), UsageError, "create_group takes only");
    for (const ProcessorKind kind : {ProcessorKind::CPU, ProcessorKind::GROUP}) {
      const Processor unknown = ProcessorId::make(1, kind, 77);
      CHECK_REFUSED(unknown.spawn(job.nothing, {}), UsageError, "has no");
      ProfilingRequest request = job.collector.request<OperationStatus>();
      const ProfilingRequestSet requests = Collector::set_of(request.set_target(unknown, request.callback()));
      CHECK_REFUSED(job.cpu(0).spawn(job.nothing, {}, {.requests = requests}), UsageError, "has no");
    }
    CHECK_REFUSED(Processor(ProcessorId::make(999, ProcessorKind::CPU, 0)).spawn(job.nothing, {}), UsageError,
                  "has no");
    ProfilingRequestSet heavy;
    for (std::size_t i = 0; i < limits::remote_bytes / limits::data_bytes; ++i)
      heavy.add_request(ProfilingRequest().add_user_data(std::string(limits::data_bytes, 'x')));
    ProfilingRequestSet heavier = heavy;
    heavier.add_request(job.collector.request<OperationStatus>().add_user_data('x'));
    CHECK_REFUSED(job.cpu(1).spawn(job.nothing, {}, {.requests = heavier}), LimitError,
                  "a launch on another node");
    CHECK(job.runtime.ledger() == Ledger());
    CHECK(job.cpu(1).spawn(job.nothing, {}, {.requests = heavy}).wait_faultaware() == WaitResult::TRIGGERED);
  });
}

TEST_CASE("a response of 128 MiB leaves its node, and a larger one is dropped and counted", "[.job]") {
  Job job({.cpus = 2, .response_budget = 4 * limits::remote_bytes});
  const TaskId verbose = job.runtime.register_task("verbose", [](ByteSpan arguments) {
    for (char letter = 'a'; letter < 'h'; ++letter)
      this_task::add_number(std::string(limits::data_bytes, letter), 1);
    this_task::add_number(std::string(arguments.size(), 'h'), 1);
  });
  job.lead([&] {
    const auto answer_to = [&](std::size_t length) {
      job.cpu(1)
          .spawn(verbose, std::vector<std::byte>(length),
                 {.requests = job.collector.requests<OperationNamedNumbers>()})
          .wait();
    };
    answer_to(8);
    const std::size_t room = limits::remote_bytes - job.collector.only().bytes().size() + 8;
    answer_to(room);
    CHECK(job.collector.only().bytes().size() == std::size_t{128} << 20U);
    answer_to(room + 8);
    CHECK(job.runtime.ledger() == Ledger{.requested = 3, .delivered = 2, .dropped = 1});
  });
}

TEST_CASE("what arrives before its registration is held", "[.job]") {
  Job job;
  std::atomic<int> runs{0};
  std::atomic<int> calls{0};
  const auto register_late = [&] {
    return std::pair(
        job.runtime.register_task("late", [&](ByteSpan /*arguments*/) { ++runs; }),
        job.runtime.register_callback("late", [&](const ProfilingResponse& /*response*/) { ++calls; })
            .release());
  };
  Event held;
  if (job.runtime.node() == 0) {
    const auto [task, callback] = register_late();
    held = job.cpu(1).spawn(task, {});
    const Event cancelled =
        job.cpu(1).spawn(task, {}, {.requests = job.collector.requests<OperationStatus>()});
    CHECK(cancelled.cancel("not after all"));
    CHECK(cancelled.state() == EventState::POISONED);
    CHECK(status_of(job.collector.next()) ==
          OperationStatus{OperationStatus::CANCELLED, Faults::ERROR_CANCELLED, ByteArray("not after all")});
    job.cpu(0)
        .spawn(job.nothing, {},
               {.requests = Collector::set_of(
                    ProfilingRequest(job.cpu(1), callback).add_measurement<OperationStatus>())})
        .wait();
    job.cpu(1).spawn(job.nothing, {}).wait();
    CHECK(held.state() == EventState::PENDING);
  }
  job.runtime.rendezvous();
  if (job.runtime.node() != 0) register_late();
  job.lead([&] { held.wait(); });
  CHECK(runs == (job.runtime.node() == 1 ? 1 : 0));
  CHECK(calls == runs);
}

TEST_CASE("launches that were held are not overtaken by those that follow the registration", "[.job]") {
  constexpr int count = 4000;
  Job job({.cpus = 1});
  std::vector<int> order;
  const UserEvent half_sent =
      job.runtime.broadcast(job.runtime.node() == 0 ? UserEvent::create() : UserEvent(), 0);
  if (job.runtime.node() != 0) half_sent.wait();
  const auto task = job.runtime.register_task<int>("late", [&](int position) { order.push_back(position); });
  job.lead([&] {
    for (int position = 0; position < count; ++position) {
      if (position == count / 2) {
        job.cpu(1).spawn(job.nothing, {}).wait();
        half_sent.trigger();
      }
      job.cpu(1).spawn(task, position);
    }
  });
  CHECK(order.size() == (job.runtime.node() == 1 ? count : 0));
  CHECK(std::ranges::is_sorted(order));
}

TEST_CASE("what is never registered fails by name", "[.job]") {
  Job job;
  const auto other_size = job.runtime.node() == 0
                              ? TaskId(job.runtime.register_task<int>("sized", [](int /*value*/) {}))
                              : TaskId(job.runtime.register_task<long>("sized", [](long /*value*/) {}));
  job.lead([&] {
    const ProfilingRequestSet requests = job.collector.requests<OperationStatus>();
    job.cpu(1).spawn(job.runtime.register_task("only here", [](ByteSpan /*arguments*/) {}), {},
                     {.requests = requests});
    const OperationStatus status = status_of(job.collector.only());
    CHECK(status.error_code == Faults::ERROR_NOT_REGISTERED);
    CHECK(status.error_details.text() == "task \"only here\" is not registered on node 1");

    job.cpu(1).spawn(other_size, std::array<std::byte, sizeof(int)>(), {.requests = requests});
    CHECK_THAT(std::string(status_of(job.collector.only()).error_details.text()),
               mentions("takes 8 bytes of arguments, not 4"));

    const Callback callback =
        job.runtime.register_callback("only here", [](const ProfilingResponse& /*response*/) {});
    job.cpu(0).spawn(job.nothing, {},
                     {.requests = Collector::set_of(
                          ProfilingRequest(job.cpu(2), callback).add_measurement<OperationStatus>())});
    job.runtime.drain();
    CHECK(job.runtime.ledger() == Ledger{.requested = 3, .delivered = 2, .dropped = 1});
  });
}

TEST_CASE("a task is cancelled wherever it has got to, from any node", "[.job]") {
  const NodeId canceller = GENERATE(0, 1, 2);
  Job job;
  const auto cancel = job.runtime.register_task<Event>("cancel", [](Event event) {
    if (!event.cancel("enough") || event.cancel("again")) throw std::runtime_error("the wrong answer");
  });
  job.lead([&] {
    const ProfilingRequestSet requests = job.collector.requests<OperationStatus>();
    const auto outcome_of_cancelling = [&](Event event) {
      CHECK(job.node(canceller).io.spawn(cancel, event).wait_faultaware() == WaitResult::TRIGGERED);
      CHECK(event.wait_faultaware() == WaitResult::POISONED);
      const OperationStatus status = status_of(job.collector.next());
      CHECK(status.error_details.text() == "enough");
      return status.result;
    };
    const UserEvent never = UserEvent::create();
    CHECK(outcome_of_cancelling(job.cpu(1).spawn(job.nothing, {}, {.requests = requests, .after = never})) ==
          OperationStatus::CANCELLED);
    CHECK(outcome_of_cancelling(Job::start(job.cpu(1), job.pause, never, requests)) ==
          OperationStatus::TERMINATED_EARLY);
    const Event holder = Job::start(job.cpu(1), job.occupy, never);
    CHECK(outcome_of_cancelling(job.cpu(1).spawn(job.nothing, {}, {.requests = requests})) ==
          OperationStatus::CANCELLED);
    never.trigger();
    holder.wait();
    CHECK_FALSE(holder.cancel());
  });
}

TEST_CASE("a cancellation that races with a remote task tells the truth", "[.job]") {
  Job job;
  job.lead([&] {
    for (int i = 0; i < 300; ++i) {
      const Event finished =
          job.cpu(1).spawn(job.nothing, {}, {.requests = job.collector.requests<OperationStatus>()});
      burn(1us * (i % 60));
      const bool was_cancelled = finished.cancel();
      REQUIRE((finished.wait_faultaware() == WaitResult::POISONED) == was_cancelled);
      REQUIRE(status_of(job.collector.next()).succeeded() != was_cancelled);
    }
  });
}

TEST_CASE("subgraph steps and standing requests reach other nodes", "[.job]") {
  Job job;
  job.lead([&] {
    job.runtime.add_standing_request(job.collector.request<OperationProcessorUsage, OperationSubgraphInfo>(),
                                     {.name = "nothing"});
    SubgraphDefinition definition;
    const RegisteredTask<ByteSpan> task{job.nothing};
    const Step first = definition.add_task(job.cpu(1), task, ByteSpan());
    definition.add_task(job.cpu(2), task, ByteSpan(), {.after = {first}});
    const Event finished = Subgraph("pair", definition).instantiate();
    finished.wait();
    for (const NodeId node : {1, 2}) {
      const OwnedProfilingResponse response = job.collector.next();
      CHECK(response.get<OperationProcessorUsage>()->proc == job.cpu(node));
      CHECK(response.get<OperationSubgraphInfo>()->subgraph_finish_events == std::vector<EventId>{finished});
    }
  });
}

TEST_CASE("the meter covers the job, and regions come back from other nodes", "[.job]") {
  Job job({.cpus = 2, .meter = true});
  const auto work = job.runtime.register_task<long>("work", [](long /*argument*/) { DEBRIEF_REGION("far"); });
  job.lead([&] {
    Meter& meter = job.runtime.meter();
    meter.pause();
    job.cpu(1).spawn(work, 1).wait();
    meter.resume();
    job.cpu(2).spawn(work, 1, {.requests = job.collector.requests<OperationRegions>()});
    CHECK(job.collector.only().get<OperationRegions>()->totals("far").calls == 1);
    const MeterSnapshot snapshot = meter.snapshot_and_reset();
    CHECK(snapshot.readings.size() == 5 * job.runtime.nodes().size());
    for (const MeterReading& reading : snapshot.readings) {
      CHECK(reading.tasks == (reading.processor == job.cpu(2) ? 1 : 0));
      CHECK((reading.untraced > 0s && reading.peak_memory > 0));
    }
    CHECK(snapshot.bytes_per_task() == Spread{8, 8, 8});
    CHECK(!meter.snapshot().grain_size());
  });
}

TEST_CASE("on every node a recording has the regions that the program saw, and the runtime's messages",
          "[.job]") {
  const FreshRegions fresh;
  Job job;
  const Scratch scratch;
  ProfileGroup("message").enable();
  Recorder recorder(scratch / "file");
  for (int i = 0; i < 100; ++i) {
    DEBRIEF_REGION("outer");
    DEBRIEF_REGION("inner");
  }
  job.runtime.rendezvous();
  recorder.close();

  Duration recorded{};
  std::size_t sent = 0;
  RecordingReader(scratch / "file").read({.region = [&](const RegionEvent& event) {
    if (event.path->name == "outer") recorded += Duration(event.end - event.start);
    if (event.kind == RegionEvent::SEND && event.tag >= 65000) ++sent;
  }});
  Duration seen{};
  for (const ThreadProfile& thread : thread_profiles()) seen += thread.totals("outer").inclusive;
  CHECK(recorded == seen);
  CHECK(sent == (job.runtime.node() == 0 ? job.runtime.nodes().size() - 1 : 1));
}

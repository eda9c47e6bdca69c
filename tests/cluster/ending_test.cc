// The budget, draining and shutting down, across nodes.
#include <random>
#include <set>

#include "job.h"

TEST_CASE("responses for a stalled callback on another node keep to the launcher's budget", "[.job]") {
  constexpr std::size_t budget = std::size_t{64} << 10U;
  constexpr std::uint64_t count = 2000;
  Job job({.cpus = 1, .response_budget = budget, .budget_policy = BudgetPolicy::DROP});
  job.lead([&] {
    const UserEvent release = UserEvent::create();
    Job::start(job.node(2).utility, job.occupy, release);
    ProfilingRequest request = job.collector.request<OperationStatus>();
    const ProfilingRequestSet requests =
        Collector::set_of(request.set_target(job.node(2).utility, request.callback()));
    for (std::uint64_t i = 1; i < count; ++i) job.cpu(1).spawn(job.nothing, {}, {.requests = requests});
    job.cpu(1).spawn(job.nothing, {}, {.requests = requests}).wait();
    CHECK(job.runtime.response_backlog() <= budget);
    CHECK(job.runtime.ledger().dropped > count / 2);
    CHECK(job.runtime.ledger().delivered == 0);
    release.trigger();
    job.runtime.drain();
    CHECK(job.runtime.ledger().delivered > 100);
    CHECK(job.runtime.ledger().delivered + job.runtime.ledger().dropped == count);
  });
  CHECK(job.runtime.response_backlog() == 0);
}

TEST_CASE("a launcher pauses for a slow callback on another node", "[.job]") {
  constexpr std::size_t budget = std::size_t{32} << 10U;
  Job job({.cpus = 1, .response_budget = budget, .budget_patience = 100s});
  const Callback slow =
      job.runtime.register_callback("slow", [](const ProfilingResponse& /*response*/) { burn(1ms); });
  job.lead([&] {
    const ProfilingRequestSet requests = Collector::set_of(ProfilingRequest(job.cpu(1), slow)
                                                               .add_measurement<OperationStatus>()
                                                               .add_user_data(std::string(1000, 'x')));
    std::size_t peak = 0;
    for (int i = 0; i < 300; ++i) {
      job.cpu(0).spawn(job.nothing, {}, {.requests = requests}).wait();
      peak = std::max(peak, job.runtime.response_backlog());
    }
    CHECK(peak < 2 * budget);
    job.runtime.drain();
    CHECK(job.runtime.ledger().delivered == 300);
  });
}

TEST_CASE("two nodes do not pause for each other's callbacks", "[.job]") {
  Job job({.cpus = 1, .response_budget = 4096, .budget_patience = 1h});
  ProfilingRequest request = job.collector.request<OperationStatus>();
  const ProfilingRequestSet requests =
      Collector::set_of(request.set_target(job.cpu((job.runtime.node() + 1) % 3), request.callback()));
  const Barrier all_busy = job.runtime.broadcast(Barrier::create("all busy", 3));
  job.runtime.cpus().spawn("flood", [&] {
    all_busy.arrive();
    all_busy.wait_holding_processor();
    for (int i = 0; i < 200; ++i)
      job.runtime.io().spawn(job.nothing, {}, {.requests = requests}).wait_holding_processor();
  });
  job.finish();
  CHECK(job.runtime.ledger().delivered == 200);
}

TEST_CASE("drain waits for what other nodes go on to launch, and says where it is stuck", "[.job]") {
  Job job;
  std::atomic<int> hops_here{0};
  RegisteredTask<int> hop;
  hop = job.runtime.register_task<int>("hop", [&](int left) {
    ++hops_here;
    if (left != 0) job.cpu((job.runtime.node() + 1) % 3).spawn(hop, left - 1);
  });
  const auto leave_waiting = job.runtime.register_task<Event>(
      "leave waiting", [&](Event gate) { job.runtime.cpus().spawn(job.nothing, {}, {.after = gate}); });
  job.runtime.rendezvous();
  job.lead([&] {
    job.cpu(1).spawn(hop, 299);
    job.runtime.drain();
    CHECK(hops_here == 100);
    CHECK(job.runtime.drain_for(0s));

    const UserEvent gate = UserEvent::create();
    job.cpu(2).spawn(leave_waiting, gate).wait();
    CHECK_THAT(text_of(job.runtime.drain_for(200ms)),
               mentions("1 unfinished\n  on node 2: task \"nothing\""));
    Job::start(job.cpu(1), job.pause, gate);
    CHECK_THAT(text_of(job.runtime.drain_for(1ms)), mentions("task \"pause\"") && mentions("is on node 1"));
    gate.trigger();
  });
}

TEST_CASE("shutdown cancels what waits across nodes, and answers for it", "[.job]") {
  Job job;
  const UserEvent never = job.runtime.broadcast(UserEvent::create(), 2);
  const Barrier phase = job.runtime.broadcast(Barrier::create("unmet", 1), 1);
  job.lead([&] {
    const ProfilingRequestSet requests = job.collector.requests<OperationStatus>();
    const Event blocked = Job::start(job.cpu(1), job.pause, never, requests);
    job.cpu(2).spawn(job.nothing, {}, {.requests = requests, .after = blocked});
    job.cpu(0).spawn(job.nothing, {}, {.requests = requests, .after = never});
    phase.add_requests(requests);
    job.node(1).memory.create_instance("gated", {Rect::of_size(1), {Field::of<int>(0)}},
                                       {job.collector.requests<InstanceStatus>(), never});
  });
  const std::vector<OwnedProfilingResponse> responses = job.collector.all();
  CHECK(responses.size() == (job.runtime.node() == 0 ? 5 : 0));
  for (const OwnedProfilingResponse& response : responses) {
    if (const auto status = response.get<InstanceStatus>()) {
      CHECK(status->result == InstanceStatus::AWAITING_ALLOCATION);
    } else {
      CHECK(status_of(response).error_details.text() == "the runtime shut down");
    }
  }
}

TEST_CASE("one node's deadline ends work that would go round the job for ever", "[.job]") {
  Job job;
  RegisteredTask<int> hop;
  hop = job.runtime.register_task<int>("hop", [&](int /*unused*/) {
    job.cpu((job.runtime.node() + 1) % 3)
        .spawn(hop, 0, {.requests = job.collector.requests<OperationAbnormalStatus>()});
  });
  job.runtime.rendezvous();
  job.runtime.cpus().spawn(hop, 0);
  if (job.runtime.node() == 1) job.runtime.shutdown({.deadline = 20ms});
  job.finish();
}

TEST_CASE("every node works for every other, and all the ledgers balance", "[.job][crowd]") {
  constexpr std::uint64_t count = 400;
  Job job({.cpus = 1, .io = 0});
  Runtime& runtime = job.runtime;
  std::minstd_rand random(runtime.node() + 1U);
  const auto any_node = [&]() -> const NodeInfo& {
    return runtime.nodes()[random() % runtime.nodes().size()];
  };
  std::vector<Event> events;
  for (const auto& event : runtime.all_gather(runtime.cpus().spawn(job.nothing, {})))
    events.push_back(event.value());
  for (std::uint64_t i = 0; i < count; ++i) {
    ProfilingRequest request = job.collector.request<OperationStatus, OperationTimeline>();
    request.set_target(any_node().utility, request.callback()).add_user_data(runtime.node() * count + i);
    const Event after = events[random() % events.size()];
    events.push_back(any_node().cpus.spawn(i % 100 == 99 ? job.fail : job.nothing, {},
                                           {.requests = Collector::set_of(request), .after = after}));
  }
  runtime.rendezvous();
  std::set<std::uint64_t> heard;
  for (const OwnedProfilingResponse& response : job.collector.all()) {
    REQUIRE(heard.insert(response.user_data<std::uint64_t>()).second);
    const OperationTimeline times = response.get<OperationTimeline>().value();
    if (status_of(response).succeeded())
      REQUIRE(std::ranges::is_sorted(
          std::array{times.create_time, times.ready_time, times.start_time, times.end_time}));
  }
  std::size_t total = 0;
  for (const auto& size : runtime.all_gather(heard.size())) total += size.value();
  CHECK(total == count * runtime.nodes().size());
  job.finish();
  CHECK(runtime.ledger() == Ledger{.requested = count, .delivered = count});
}

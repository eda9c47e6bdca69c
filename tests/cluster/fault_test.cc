// Nodes that are killed or stopped. This process is node 0.
#include <linux/tcp.h>
#include <sched.h>

#include <csignal>
#include <future>
#include <map>
#include <random>
#include <set>

#include "crew.h"
#include "job.h"
#include "support/instances.h"

namespace {

constexpr std::uint64_t launches = 300;
constexpr NodeId victim = 2;

/// Each node launches work on all of them, with callbacks on all of them.
struct Storm : Job {
  Storm() : Job({.cpus = 1, .io = 0, .node_timeout = 4s}) {}

  void blow(unsigned seed, const std::function<void(std::uint64_t)>& at_each_step) {
    std::minstd_rand random(seed * 10 + runtime.node());
    const auto any_node = [&]() -> const NodeInfo& {
      return runtime.nodes()[random() % runtime.nodes().size()];
    };
    const InstanceLayout layout{Rect::of_size(100'000), {Field::of<int>(0)}};
    const auto instances = runtime.all_gather(runtime.memory().create_instance("data", layout));
    const auto any_field = [&] { return FieldRef{instances[any_node().id].value(), 0}; };
    // Only this node's copies write these, one at a time.
    std::vector<RegionInstance> targets;
    for (const NodeInfo& node : runtime.nodes())
      targets.push_back(node.memory.create_instance("target", layout));
    runtime.rendezvous();
    std::vector<Event> events{Event()};
    Event last_copy;
    for (std::uint64_t i = 0; i < launches; ++i) {
      at_each_step(i);
      ProfilingRequest request = collector.request<OperationStatus>();
      request.set_target(any_node().utility, request.callback()).add_user_data(runtime.node() * launches + i);
      const ProfilingRequestSet requests = Collector::set_of(request);
      if (i % 10 == 0) {
        last_copy = Transfer(layout.bounds)
                        .copy(any_field(), {targets[any_node().id], 0})
                        .launch("copy", {requests, Event::merge_ignoring_faults({last_copy})});
      } else {
        events.push_back(any_node().cpus.spawn(nothing, {}, {requests, events[random() % events.size()]}));
      }
    }
  }

  void check_the_outcome() {
    CHECK(runtime.shutdown() == 0);
    const Ledger ledger = runtime.ledger();
    CHECK(ledger.requested == launches);
    CHECK(ledger.delivered + ledger.lost == launches);
    std::set<std::uint64_t> heard;
    for (const OwnedProfilingResponse& response : collector.all()) {
      REQUIRE(heard.insert(response.user_data<std::uint64_t>()).second);
      const OperationStatus status = status_of(response);
      REQUIRE(status.error_details.text() != "the runtime shut down");
      if (status.error_code == Faults::ERROR_NODE_LOST)
        REQUIRE(status.error_details.text().starts_with("node 2 was lost: "));
    }
    CHECK(runtime.is_lost(victim));
  }
};

std::vector<std::uint64_t> bytes_sent_on_each_socket() {
  std::vector<std::uint64_t> sent;
  for (int descriptor = 0; descriptor < 256; ++descriptor) {
    tcp_info info{};
    socklen_t size = sizeof info;
    sent.push_back(getsockopt(descriptor, IPPROTO_TCP, TCP_INFO, &info, &size) == 0
                       ? info.tcpi_bytes_acked + info.tcpi_bytes_received
                       : 0);
  }
  return sent;
}

}  // namespace

TEST_CASE("a node in a storm", "[.storm]") {
  Storm storm;
  storm.blow(storm.runtime.broadcast(0U), [](std::uint64_t /*step*/) {});
  storm.check_the_outcome();
}

TEST_CASE("a node that serves", "[.serve]") {
  Job job({.cpus = 1});
  job.runtime.shutdown();
  CHECK(job.runtime.ledger().outstanding() == 0);
}

TEST_CASE("the survivors of a storm settle every request once, wherever a node is killed or stopped") {
  const unsigned seed = GENERATE(1U, 2U, 3U, 4U, 5U, 6U, 7U, 8U);
  CAPTURE(seed);
  Crew crew(4, "[storm]");
  Storm storm;
  const std::uint64_t fatal_step = std::mt19937(seed)() % launches;
  storm.blow(storm.runtime.broadcast(seed), [&](std::uint64_t step) {
    if (step == fatal_step) crew.signal(victim, seed % 4 == 0 ? SIGSTOP : SIGKILL);
  });
  storm.check_the_outcome();
  CHECK(crew.has_passed(1));
  CHECK(crew.has_passed(3));
}

TEST_CASE("what depended on a lost node is poisoned and answered, and the rest goes on") {
  const int signal = GENERATE(SIGKILL, SIGSTOP);
  Crew crew(3, "[serve]", {"DEBRIEF_NODE_TIMEOUT=4s"});
  Job job({.cpus = 1, .node_timeout = 4s});
  Runtime& runtime = job.runtime;
  const CapturedStderr errors;
  const UserEvent noticed = UserEvent::create();
  runtime.on_node_lost(
      [=](NodeId node) { node == victim ? noticed.trigger() : static_cast<void>(noticed.cancel()); });
  const auto with_payload = [](ProfilingRequest request, std::string_view name) {
    return Collector::set_of(request.add_user_data(name));
  };
  const ProfilingRequest status = job.collector.request<OperationStatus, OperationIdentity>();

  const InstanceLayout layout{Rect::of_size(4), {Field::of<int>(0)}};
  const Memory memory = job.node(victim).memory;
  const RegionInstance instance = memory.create_instance(
      "there", layout, {.requests = with_payload(job.collector.request<InstanceStatus>(), "instance")});
  const UserEvent never = UserEvent::create();
  const Event its_own = memory.create_instance("gated", layout, {.after = never}).ready();
  ProfilingRequestSet requests = with_payload(status, "running");
  requests.add_request(job.collector.request<OperationCpuUsage>());
  requests.add_request(status).set_target(job.cpu(victim), status.callback());
  const Event running = Job::start(job.cpu(victim), job.pause, never, requests);
  const Event watcher = Job::start(job.cpu(1), job.pause, its_own, with_payload(status, "watcher"));
  const Event follower = job.cpu(1).spawn(job.nothing, {}, {with_payload(status, "follower"), running});

  crew.signal(victim, signal);
  noticed.wait();
  const Event late = job.cpu(victim).spawn(job.nothing, {}, {.requests = with_payload(status, "late")});
  const Event copy = Transfer(layout.bounds)
                         .copy({instance, 0}, {instance_of(runtime.memory(), std::vector(4, 0)), 0})
                         .launch("copy", {.requests = with_payload(status, "copy")});
  for (const Event event : {running, watcher, follower, late, copy, its_own})
    CHECK(event.wait_faultaware() == WaitResult::POISONED);
  for (const Event event : {running, follower, late, its_own})
    CHECK_REFUSED(event.wait(), PoisonedEventError, "node 2 was lost");
  CHECK_REFUSED(job.cpu(victim).queue_length(), NodeLostError, "node 2 was lost");
  CHECK_REFUSED(instance.layout(), NodeLostError, "node 2 was lost");
  CHECK_REFUSED(memory.create_instance("too late", layout), NodeLostError, "node 2 was lost");
  instance.destroy();
  CHECK(job.cpu(1).spawn(job.nothing, {}).wait_faultaware() == WaitResult::TRIGGERED);

  std::map<std::string, OwnedProfilingResponse> responses;
  for (const OwnedProfilingResponse& response : job.collector.all())
    CHECK(responses.emplace(response.user_text(), response).second);
  for (const char* name : {"running", "late", "copy"}) {
    CHECK(status_of(responses.at(name)).error_code == Faults::ERROR_NODE_LOST);
    CHECK(status_of(responses.at(name))
              .error_details.text()
              .starts_with(signal == SIGSTOP ? "node 2 was lost: it was silent" : "node 2 was lost: "));
  }
  CHECK(responses.at("running").get<OperationIdentity>()->name == "pause");
  CHECK(status_of(responses.at("watcher")).poisoned_event() == its_own);
  CHECK(status_of(responses.at("follower")).poisoned_event() == running);
  CHECK(responses.at("instance").get<InstanceStatus>()->result == InstanceStatus::MEMORY_LOST);
  CHECK(runtime.shutdown() == 0);
  CHECK(runtime.ledger() == Ledger{.requested = 8, .delivered = 6, .lost = 2});
  CHECK_THAT(errors.text(), mentions("debrief (node 0): node 2 was lost"));
  CHECK(crew.has_passed(1));
}

TEST_CASE("a node that was stopped and given up ends by itself when it wakes") {
  Crew crew(3, "[serve]", {"DEBRIEF_NODE_TIMEOUT=4s"});
  Job job({.cpus = 1, .node_timeout = 4s});
  const Event running = Job::start(job.cpu(victim), job.pause, UserEvent::create());
  crew.signal(victim, SIGSTOP);
  CHECK(running.wait_faultaware() == WaitResult::POISONED);
  job.cpu(1).spawn(job.nothing, {}).wait();  // By now node 1 has given it up too.
  crew.signal(victim, SIGCONT);
  CHECK(job.cpu(1).spawn(job.nothing, {}).wait_faultaware() == WaitResult::TRIGGERED);
  job.runtime.drain();
  job.runtime.shutdown();
  CHECK(crew.has_passed(1));
  CHECK(crew.has_passed(victim));
}

TEST_CASE("a node that waits for node 0", "[.waiting]") {
  Job job({.cpus = 1});
  CHECK(job.runtime.broadcast(UserEvent()).wait_faultaware() == WaitResult::POISONED);
}

TEST_CASE("a node whose runtime is destroyed by an exception leaves the job") {
  Crew crew(3, "[waiting]");
  const auto fail = [] {
    Job job({.cpus = 1});
    const UserEvent never = job.runtime.broadcast(UserEvent::create());
    Job::start(job.cpu(1), job.pause, never);
    throw std::runtime_error("bad input");
  };
  CHECK_REFUSED(fail(), std::runtime_error, "bad input");
  CHECK(crew.has_passed(1));
  CHECK(crew.has_passed(2));
}

TEST_CASE("a node that outlasts node 0", "[.outlasting]") {
  Job job({.cpus = 1, .io = 0});
  job.runtime.rendezvous();
  job.runtime.rendezvous();
  job.finish();
  for (const NodeInfo& node : job.runtime.nodes()) CHECK(job.runtime.is_lost(node.id) == (node.id == 0));
}

TEST_CASE("a node that leaves the job reports no other as lost, and is the only one that they lose") {
  const int nodes = GENERATE(8, 9, 10, 11, 12, 13, 14, 15);
  Crew crew(nodes, "[outlasting]");
  const auto fail = [] {
    Job job({.cpus = 1, .io = 0});
    job.runtime.rendezvous();
    // At the lowest priority, it is often so slow to drop the others that some hang up on it first.
    const sched_param none{};
    sched_setscheduler(0, SCHED_IDLE, &none);
    throw std::runtime_error("bad input");
  };
  {
    const CapturedStderr errors;
    CHECK_REFUSED(std::async(std::launch::async, fail).get(), std::runtime_error, "bad input");
    CHECK_THAT(errors.text(), mentions("leaving the job") && !mentions("was lost"));
  }
  for (int node = 1; node < nodes; ++node) CHECK(crew.has_passed(node));
}

TEST_CASE("settings that would quietly break a job are refused on every node") {
  const int nodes = GENERATE(2, 6, 7, 8, 9, 10, 11, 12);
  CHECK_REFUSED(Runtime({.node = 1}), UsageError, "there are no peers");
  Crew crew(nodes, "[refused]", {"DEBRIEF_NODE_TIMEOUT=20s"});
  CHECK_REFUSED(Runtime(), UsageError, "node_timeout is 20 s on node 1");
  for (int node = 1; node < nodes; ++node) CHECK(crew.has_passed(node));
}

TEST_CASE("a node that cannot start", "[.refused]") { CHECK_THROWS_AS(Runtime(), UsageError); }

TEST_CASE("operations between two nodes send nothing to a third") {
  Crew crew(3, "[serve]");
  Job job({.cpus = 1});
  const std::vector<std::uint64_t> before = bytes_sent_on_each_socket();
  for (int i = 0; i < 5000; ++i)
    job.cpu(1).spawn(job.nothing, {}, {.requests = job.collector.requests<OperationStatus>()});
  job.runtime.drain();
  std::vector<std::uint64_t> traffic = bytes_sent_on_each_socket();
  std::ranges::transform(traffic, before, traffic.begin(), std::minus());
  std::ranges::sort(traffic, std::greater());
  CHECK(traffic[0] > 500'000);
  CHECK(traffic[1] < traffic[0] / 20);  // The clocks' round trips.
}

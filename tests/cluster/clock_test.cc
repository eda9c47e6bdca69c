// Nodes whose clocks disagree. This program's `clock_gettime` is skewed as its environment says.
#include <sys/syscall.h>

#include <csignal>
#include <thread>

#include "crew.h"
#include "job.h"

namespace {

constexpr long second = 1'000'000'000;

long number_in(const char* variable) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::strtol(text, nullptr, 10) : 0;
}

/// The machine's own clock, which all the nodes share and none is shown. `CLOCK_OFFSET` gives the seconds
/// that this process's time namespace adds to it.
long true_time() {
  static const long offset = number_in("CLOCK_OFFSET");
  timespec time{};
  syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &time);
  return (time.tv_sec - offset) * second + time.tv_nsec;
}

/// What a node's `Clock` said, at some true time between two.
struct Reading {
  static constexpr int ID = PMID_REALM_LAST + 1;
  static Reading take() { return {true_time(), Clock::now(), true_time()}; }

  long before;
  Timestamp time;
  long after;
};

struct Watched : Job {
  Watched() : Job({.cpus = 1}) {}
  const TaskId read_clock =
      runtime.register_task("read clock", [](ByteSpan /*arguments*/) { this_task::record(Reading::take()); });
};

/// Reads a node's clock. Returns by how much it is certainly off from this one's, and the bound that it
/// claims.
std::pair<Duration, Duration> compare(Watched& job, NodeId node) {
  const Reading earlier = Reading::take();
  job.cpu(node).spawn(job.read_clock, {}, {.requests = job.collector.requests<Reading>()});
  const OwnedProfilingResponse response = job.collector.next();
  const Reading there = response.get<Reading>().value();
  REQUIRE(response.node() == node);
  const long least = there.time - there.after - (earlier.time - earlier.before);
  const long most = there.time - there.before - (earlier.time - earlier.after);
  return {Duration(std::max({least, -most, 0L})), response.clock_error()};
}

}  // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the library's are reserved names.
extern "C" __attribute__((no_sanitize("address", "thread", "undefined"))) int clock_gettime(
    clockid_t clock, timespec* time) noexcept {
  if (syscall(SYS_clock_gettime, clock, time) != 0) return -1;
  if (clock != CLOCK_MONOTONIC || std::getenv("SKEW_SINCE") == nullptr) return 0;
  const long now = time->tv_sec * second + time->tv_nsec;
  const long sign = number_in("DEBRIEF_NODE") % 2 == 0 ? -1 : 1;
  const long skewed =
      now + sign * (5'000'000 + (now - number_in("SKEW_SINCE")) / 2500);  // 5 ms, and 400 ppm.
  *time = {skewed / second, skewed % second};
  return 0;
}

TEST_CASE("a node whose clock is read", "[.watched]") {
  Watched job;
  std::atomic<bool> has_stepped_back{false};
  {
    const std::jthread watcher([&](const std::stop_token& stop) {
      for (Timestamp last = Clock::now(); !stop.stop_requested(); std::this_thread::yield()) {
        const Timestamp now = Clock::now();
        if (now < std::exchange(last, now)) has_stepped_back = true;
      }
    });
    job.runtime.shutdown();
  }
  CHECK_FALSE(has_stepped_back);
}

TEST_CASE("clocks with an offset and a drift agree within the bound that responses state") {
  Crew crew(3, "[watched]", {"SKEW_SINCE=" + std::to_string(true_time())});
  Watched job;
  // Left alone, the two would drift 4 ms from this one in this time.
  const long end = true_time() + 10 * second;
  std::array<Duration, 3> last_bound{};
  while (true_time() < end) {
    for (const NodeId node : {1, 2}) {
      const auto [error, bound] = compare(job, node);
      // This node is pushed ahead of the job's time by a message from one that is ahead.
      REQUIRE(error <= bound + compare(job, 0).second + 10us);
      last_bound.at(node) = bound;
    }

    // Round the nodes, nothing is ready before what it follows has completed.
    Event last;
    for (const NodeId node : {1, 2, 0, 2, 1, 0})
      last = job.cpu(node).spawn(job.nothing, {}, {job.collector.requests<OperationTimeline>(), last});
    Timestamp completed = 0;
    for (int i = 0; i < 6; ++i) {
      const OperationTimeline times = job.collector.next().get<OperationTimeline>().value();
      REQUIRE(std::ranges::is_sorted(std::array{std::max(completed, times.create_time), times.ready_time,
                                                times.start_time, times.end_time, times.complete_time}));
      completed = times.complete_time;
    }
    burn(20ms);
  }
  CHECK(std::max(last_bound[1], last_bound[2]) < 2ms);
  job.finish();
  CHECK(crew.has_passed(1));
  CHECK(crew.has_passed(2));
}

namespace {

/// Every node reads its clock. Requires that no two differ by more than their responses allow. Returns which
/// nodes took part.
std::vector<NodeId> compare_all(Watched& job) {
  struct Sample {
    Reading reading;
    Duration bound;
    long end;
  };
  job.runtime.cpus().spawn(job.read_clock, {}, {.requests = job.collector.requests<Reading>()});
  const OwnedProfilingResponse response = job.collector.next();
  const Sample own{response.get<Reading>().value(), response.clock_error(), true_time()};
  const auto samples = job.runtime.all_gather(own);
  std::vector<NodeId> present;
  for (const NodeInfo& node : job.runtime.nodes()) {
    if (!samples[node.id]) continue;
    present.push_back(node.id);
    const Sample& other = *samples[node.id];
    const long ahead = own.reading.time - own.reading.after - (other.reading.time - other.reading.before);
    // The readings and their bounds are from different moments, between which a clock may be 0.3% off in
    // rate.
    const long span = std::max(own.end, other.end) - std::min(own.reading.before, other.reading.before);
    CAPTURE(job.runtime.node(), node.id, own.bound.count(), other.bound.count());
    REQUIRE(ahead <= (own.bound + other.bound + 10us).count() + span * 3 / 1000);
  }
  return present;
}

}  // namespace

// programs/network_test.sh runs it on seven nodes. Node 1 is the parent of nodes 5 and 6.
TEST_CASE("across a slow network the clocks keep their bound, and each side of a partition goes on",
          "[.network]") {
  if (number_in("DEBRIEF_NODE") != 0) {
    // The skew is zero now, so that the clock does not jump.
    const long now = true_time() + number_in("CLOCK_OFFSET") * second;
    setenv("SKEW_SINCE", std::to_string(now + 5'000'000L * 2500).c_str(), 1);
  }
  Watched job;
  Runtime& runtime = job.runtime;
  for (int i = 0; i < 200; ++i) REQUIRE(compare_all(job).size() == 7);
  runtime.drain();
  runtime.rendezvous();

  const std::vector<NodeId> cut_off{1, 6};
  const std::vector<NodeId> rest{0, 2, 3, 4, 5};
  const bool is_cut_off = std::ranges::count(cut_off, runtime.node()) != 0;
  if (runtime.node() == 0) {
    REQUIRE(kill(static_cast<pid_t>(number_in("SWITCH")), SIGUSR1) == 0);
    const std::string report = text_of(runtime.drain_for(0s));
    if (!runtime.is_lost(1) && !runtime.is_lost(6)) {
      CHECK_THAT(report, mentions("node 1 is not answering") && mentions("node 6 is not answering"));
      CHECK_THAT(report, !mentions("node 5"));
    }
  }
  runtime.rendezvous();
  runtime.drain();
  for (const NodeId node : is_cut_off ? rest : cut_off)
    CHECK_REFUSED(job.cpu(node).queue_length(), NodeLostError, "was lost");
  for (int i = 0; i < 200; ++i) REQUIRE(compare_all(job) == (is_cut_off ? cut_off : rest));
  job.finish();
}

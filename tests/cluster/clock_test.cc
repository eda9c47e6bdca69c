// Nodes whose clocks disagree. This program's `clock_gettime` is skewed as its environment says.
#include <sys/syscall.h>

#include <thread>

#include "crew.h"
#include "job.h"

namespace {

constexpr long second = 1'000'000'000;

/// The machine's own clock, which all the nodes share and none is shown.
long true_time() {
  timespec time{};
  syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &time);
  return time.tv_sec * second + time.tv_nsec;
}

long number_in(const char* variable) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::strtol(text, nullptr, 10) : 0;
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

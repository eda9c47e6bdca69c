// More events than counters, on any machine: between PAPI and the kernel stands a processor with two
// counters, whose every hardware event is a page fault. The cases are hidden, since they need a process of
// their own. It can also be hybrid, and then counts a group of events on only one of the machine's cores.
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/syscall.h>

#include <atomic>
#include <cstdarg>
#include <map>
#include <thread>

#include "counters/machine.h"

namespace {

std::atomic<bool> is_simulating{false};
std::atomic<long> counting_core{-1};

long open_simulated(decltype(&syscall) real, perf_event_attr event, const std::array<long, 6>& arguments) {
  constexpr int counters = 2;
  static std::map<long, int> used_by_group;
  const auto group = static_cast<int>(arguments[3]);
  const int needed = event.type == PERF_TYPE_SOFTWARE ? 0 : 1;
  if (group >= 0 && used_by_group[group] + needed > counters) {
    errno = EINVAL;  // As Linux has it on x86.
    return -1;
  }
  if (needed != 0) {
    event.type = PERF_TYPE_SOFTWARE;
    event.config = PERF_COUNT_SW_PAGE_FAULTS;
  }
  const bool is_in_group = event.pinned != 0 || group >= 0;
  const long core = is_in_group && counting_core >= 0 ? counting_core.load() : arguments[2];
  const long descriptor = real(SYS_perf_event_open, &event, arguments[1], core, arguments[3], arguments[4]);
  if (descriptor >= 0)
    used_by_group[group >= 0 ? group : descriptor] = needed + (group >= 0 ? used_by_group[group] : 0);
  return descriptor;
}

std::vector<CountStatus> statuses_of_lap(std::string_view events) {
  papi_vector counters(events);
  counters.start();
  touch_fresh_pages(1000);
  counters.stop();
  std::vector<CountStatus> statuses;
  for (std::size_t i = 0; i < counters.size(); ++i) {
    if (is_counted(statuses.emplace_back(counters.status(i)))) CHECK(is_about(counters.get()[i], 1000));
  }
  return statuses;
}

std::vector<std::size_t> allowed_cores() {
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof allowed, &allowed);
  std::vector<std::size_t> cores;
  for (std::size_t core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &allowed)) cores.push_back(core);
  }
  return cores;
}

void move_to_core(std::size_t core) {
  cpu_set_t only{};
  CPU_SET(core, &only);
  sched_setaffinity(0, sizeof only, &only);
}

using enum CountStatus;
constexpr const char* two = "perf::INSTRUCTIONS perf::CYCLES";
constexpr const char* three = "perf::INSTRUCTIONS perf::CYCLES perf::BRANCHES";

}  // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" __attribute__((no_sanitize("address"))) long syscall(long number, ...) noexcept {
  const auto real = reinterpret_cast<decltype(&syscall)>(dlsym(RTLD_NEXT, "syscall"));
  std::array<long, 6> arguments{};
  va_list list;
  va_start(list, number);
  for (long& argument : arguments) argument = va_arg(list, long);  // NOLINT(clang-analyzer-valist.*)
  va_end(list);
  if (number == SYS_perf_event_open && is_simulating)
    return open_simulated(real, *std::bit_cast<perf_event_attr*>(arguments[0]), arguments);
  return real(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4], arguments[5]);
}

TEST_CASE("events take turns only while they must, and are marked as estimates then", "[.crowded]") {
  SKIP_IF(lack_of_software_events());
  is_simulating = true;
  CHECK(statuses_of_lap(two) == std::vector{EXACT, EXACT});
  CHECK(statuses_of_lap("perf::BRANCHES perf::BRANCH-MISSES") == std::vector{EXACT, EXACT});
  CHECK(statuses_of_lap(three) == std::vector{ESTIMATE, ESTIMATE, ESTIMATE});
  CHECK(statuses_of_lap(two) == std::vector{EXACT, EXACT});
}

TEST_CASE("events that take turns are restarted once they are 100 ms old, and no sooner", "[.crowded]") {
  SKIP_IF(lack_of_software_events());
  is_simulating = true;
  const Timestamp began = Clock::now();
  statuses_of_lap(three);
  long starts = papi_starts();
  for (int i = 0; i < 10; ++i) statuses_of_lap(three);
  CHECK(papi_starts() - starts <= Duration(Clock::now() - began) / 100ms);

  starts = papi_starts();
  burn(110ms);
  CHECK(statuses_of_lap(three) == std::vector{ESTIMATE, ESTIMATE, ESTIMATE});
  CHECK(papi_starts() == starts + 1);
}

TEST_CASE("a lap that was crowded for a while is an estimate, unless taking turns is forbidden",
          "[.crowded]") {
  SKIP_IF(lack_of_software_events());
  is_simulating = true;
  const bool is_forbidden = GENERATE(true, false);
  set_multiplexing(is_forbidden ? Multiplexing::NEVER : Multiplexing::WHEN_NEEDED);
  papi_vector outer("perf::BRANCH-MISSES");
  outer.start();
  CHECK(statuses_of_lap(two) ==
        (is_forbidden ? std::vector{EXACT, TOO_MANY_AT_ONCE} : std::vector{ESTIMATE, ESTIMATE}));
  CHECK(statuses_of_lap("perf::CYCLES") == std::vector{EXACT});
  outer.stop();
  CHECK(outer.status(0) == (is_forbidden ? EXACT : ESTIMATE));
  CHECK(outer.get()[0] >= 2000);
  CHECK((text_of(outer).find("(estimate)") == std::string::npos) == is_forbidden);
}

TEST_CASE("a task's fields are counted by Linux's events where PAPI has no preset", "[.crowded]") {
  SKIP_IF(lack_of_software_events());
  is_simulating = true;
  Runtime runtime({.cpus = 1});
  Collector collector(runtime);
  runtime.cpu(0).spawn("touch", [] { touch_fresh_pages(1000); },
                       {.requests = collector.requests<L1ICachePerfCounters, L3CachePerfCounters>()});
  const OwnedProfilingResponse response = collector.only();
  INFO(response);
  const auto l1 = response.get<L1ICachePerfCounters>().value();
  const auto l3 = response.get<L3CachePerfCounters>().value();
  for (const long long value : {l1.accesses, l1.misses, l3.accesses, l3.misses}) CHECK(value >= 1000);
  CHECK((l1.status.misses == ESTIMATE && l3.status.accesses == ESTIMATE));
}

TEST_CASE("on a hybrid processor a count is exact only if it covered the whole lap", "[.hybrid]") {
  const std::vector<std::size_t> cores = allowed_cores();
  SKIP_IF(cores.size() < 2 ? "it takes two cores" : lack_of_software_events());
  is_simulating = true;
  counting_core = static_cast<long>(cores[0]);
  simulate_kinds_of_core(2);
  move_to_core(cores[0]);
  CHECK(statuses_of_lap(two) == std::vector{EXACT, EXACT});
  move_to_core(cores[1]);
  CHECK(statuses_of_lap(two) == std::vector{PARTLY_COUNTED, PARTLY_COUNTED});
  move_to_core(cores[0]);
  CHECK(statuses_of_lap(two) == std::vector{EXACT, EXACT});

  papi_vector counters("perf::CYCLES perf::TASK-CLOCK");
  const auto status_of = [&](const std::function<void()>& work) {
    counters.reset();
    counters.start();
    work();
    counters.stop();
    return counters.status(0);
  };
  const auto visit_other_core = [&] {
    burn(5ms);
    move_to_core(cores[1]);
    burn(1ms);
    move_to_core(cores[0]);
  };
  CHECK(status_of(visit_other_core) == PARTLY_COUNTED);
  CHECK_FALSE(counters.get()[0]);
  const auto block_often = [] {
    for (int i = 0; i < 200; ++i) std::thread([] {}).join();
  };
  CHECK(status_of(block_often) == EXACT);
  for (int i = 0; i < 1000; ++i) REQUIRE(status_of([] {}) == EXACT);
}

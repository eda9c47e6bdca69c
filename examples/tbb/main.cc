// Counts primes in a oneTBB task group. A callback adds up the CPU time of the tasks, and cancels the group
// once a budget has been spent. `after` and `profiled_wait` say how the work fits together, so `debrief run`
// finds its critical path.
#include <debrief/profiling.h>
#include <tbb/task_group.h>

#include <atomic>
#include <iostream>
#include <thread>

#include "common/arguments.h"
#include "common/primes.h"
#include "common/times.h"

using namespace debrief;
using namespace debrief::ProfilingMeasurements;

int main(int argc, char** argv) try {
  constexpr long piece = 10'000;
  long below = 20'000'000;
  long budget_ms = 1000;
  Arguments arguments("Counts primes in a oneTBB task group, within a budget of CPU time.");
  arguments.add_number("--below", below, 1, 1'000'000'000, "Count the primes below this");
  arguments.add_number("--budget", budget_ms, 0, 1'000'000'000, "Milliseconds of CPU time");
  if (const auto code = arguments.parse(argc, argv)) return *code;

  tbb::task_group tasks;
  std::vector<Duration> cpu_times;
  Duration spent{};
  long cancelled = 0;
  Mailbox mailbox([&](const ProfilingResponse& response) {
    const auto usage = response.get<OperationCpuUsage>();
    cancelled += usage ? 0 : 1;
    if (usage) spent += cpu_times.emplace_back(usage->cpu_time);
    if (spent > std::chrono::milliseconds(budget_ms)) tasks.cancel();
  });

  const ProfilingRequestSet requests = Mailbox::requests<OperationStatus, OperationCpuUsage>();
  std::atomic<long> primes = 0;
  long launched = 0;
  for (long first = 0; first < below; first += piece, ++launched) {
    const auto count = [&primes, first, end = std::min(first + piece, below)] {
      primes += count_primes(first, end);
    };
    tasks.run(Profiled(mailbox, "count", requests, count, {.after = {}}));  // No piece needs another.
  }
  profiled_wait([&] { tasks.wait(); });
  // A cancelled task is answered when oneTBB destroys it, which can be just after `wait` has returned.
  while (mailbox.delivered() + mailbox.dropped() < static_cast<std::uint64_t>(launched))
    std::this_thread::yield();

  fmt::print("{} primes found below {}, in {} of CPU time\n", primes.load(), below, readable(spent));
  fmt::print("{} tasks = {} ran + {} cancelled\n", launched, cpu_times.size(), cancelled);
  fmt::print("{:9}{:>11}{:>10}\n{:9}{}\n", "", "median", "p99", "CPU time", spread(cpu_times));
  return 0;
} catch (const std::exception& error) {
  std::cerr << "debrief-tbb: " << error.what() << '\n';
  return 1;
}

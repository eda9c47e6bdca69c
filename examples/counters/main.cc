// Walks an array in three ways, and prints what PAPI counted for each task.
#include <debrief/debrief.h>

#include <iostream>
#include <numeric>
#include <random>

#include "common/arguments.h"
#include "common/times.h"

using namespace debrief;
using namespace debrief::ProfilingMeasurements;

namespace {

void report(const ProfilingResponse& response) {
  std::cout << response.get<OperationIdentity>().value_or(OperationIdentity()).name;
  if (const auto time = response.get<OperationTimeline>().value_or(OperationTimeline()).run_time())
    std::cout << " ran for " << readable(*time);
  if (const auto counters = response.get<OperationCounters>()) std::cout << ", with " << *counters;
  std::cout << "\n  instructions per cycle: ";
  const auto ipc = response.get<IPCPerfCounters>();
  if (!ipc) {
    std::cout << response.why_absent<IPCPerfCounters>() << '\n';
  } else if (ipc->total_insts > 0 && ipc->total_cycles > 0) {
    std::cout << static_cast<double>(ipc->total_insts) / static_cast<double>(ipc->total_cycles) << '\n';
  } else {
    std::cout << *ipc << '\n';
  }
}

/// Follows the indices in `next` from 0 until they lead back to 0, and returns the number of steps.
std::size_t walk(const std::vector<std::uint32_t>& next) {
  std::size_t steps = 1;
  for (std::uint32_t at = next[0]; at != 0; at = next[at]) ++steps;
  return steps;
}

/// Fills `next` with a random permutation that is a single cycle, by Sattolo's shuffle.
void tangle(std::vector<std::uint32_t>& next) {
  std::iota(next.begin(), next.end(), 0);
  std::minstd_rand random(next.size());
  for (std::size_t i = next.size() - 1; i > 0; --i) std::swap(next[i], next[random() % i]);
}

}  // namespace

int main(int argc, char** argv) try {
  Runtime runtime(argc, argv);
  std::string events = "perf::PAGE-FAULTS,perf::TASK-CLOCK,PAPI_L1_DCM,PAPI_TLB_DM";
  std::size_t mebibytes = 32;
  Arguments arguments("Walks an array in order and at random, and reports the counters of each task.");
  arguments.add_text("--events", events, "PAPI events, preset or native");
  arguments.add_number("--size", mebibytes, 1, 4096, "MiB of the array");
  if (const auto code = arguments.parse(argc, argv)) return *code;

  const Callback callback = runtime.register_callback("report", report);
  ProfilingRequestSet requests;
  requests.add_request(runtime.utility(), callback)
      .add_measurement<OperationIdentity, OperationTimeline, IPCPerfCounters>()
      .add_counters(events);

  std::vector<std::uint32_t> next;
  const auto run = [&](std::string_view name, auto body) {
    return runtime.cpus().spawn(name, body, {.requests = requests});
  };
  run("first touch", [&] {
    next.resize((mebibytes << 20U) / sizeof(std::uint32_t));
    std::iota(next.begin(), next.end() - 1, 1);
  }).wait();
  const std::size_t in_order = run("walk in order", [&] { return walk(next); }).get();

  papi_rate_tuple<wall_clock, "perf::TASK-CLOCK", "PAPI_TOT_INS"> rates;  // These work outside tasks too.
  rates.start();
  tangle(next);
  rates.stop();
  const std::size_t at_random = run("walk at random", [&] { return walk(next); }).get();
  runtime.drain();
  std::cout << "shuffling, outside any task: " << rates << '\n';
  std::cout << "the walks took " << in_order << " and " << at_random << " steps\n";
  return 0;
} catch (const std::exception& error) {
  std::cerr << "debrief-counters: " << error.what() << '\n';
  return 1;
}

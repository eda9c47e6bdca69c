// The workloads. Each should run in a fresh process, which it ends if it finds a wrong result.
#pragma once

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string_view>

/// Operations in flight at once, except in `echo` (one) and `pending` (all).
inline constexpr long window = 1000;

inline constexpr std::size_t bulk_bytes = std::size_t{64} << 20U;

struct Payload {
  static Payload of(long serial) { return {serial, ~serial}; }

  long serial;
  long complement;
};

struct Result {
  double figure = 0;      ///< Nanoseconds per operation, except that `pending` gives bytes.
  double baseline = 0;    ///< The same for the workload's baseline, if it has one.
  double bytes = 0;       ///< Bytes per operation, if the workload measures them too.
  double peak_bytes = 0;  ///< The most memory that it had at once, if it measures that.
};

Result measure_tasks(std::string_view workload, long count, int utility_processors);
/// What is left of `fan` and `echo` without a runtime.
Result measure_floor(std::string_view workload, long count, int utility_processors);
Result measure_data(std::string_view workload, long count, int utility_processors);
/// The figure is zero if PAPI counts nothing on this machine.
Result measure_counters(std::string_view workload, long count, int utility_processors);
Result measure_recording(std::string_view workload, long count, int utility_processors);
Result measure_regions(std::string_view workload, long count, int utility_processors);
/// The figure is `bare` with the meter, and the baseline without.
Result measure_meter(std::string_view workload, long count, int utility_processors);
/// The figure is the shortest task that runs at 50% efficiency.
Result measure_stencil(std::string_view workload, long count, int utility_processors);
/// A prediction of a cost model, or a response's way into that or into live statistics.
Result measure_learning(std::string_view workload, long count, int utility_processors);
Result measure_realm(std::string_view workload, long count, int utility_processors);
Result measure_embedded(std::string_view workload, long count, int utility_processors);
/// The figure is the cost of a task under `debrief run`, or under EZTrace, and the baseline is that without.
/// The figure is zero if the program or the tool is missing, or the tool fails.
Result measure_openmp(std::string_view workload, long count, int utility_processors);
/// Starts a job of two processes, which each call `act_as_node`. For an MPI workload in a build without MPI,
/// the figure is zero.
Result measure_nodes(std::string_view workload, long count, int utility_processors);
void act_as_node(std::string_view workload, long count, int utility_processors);
/// The peers. Each returns nanoseconds per task, and for a stencil those of the shortest efficient one.
double measure_starpu(std::string_view workload, long count);
double measure_tbb(long count);
double measure_tbb_stencil(long width);
/// `runtime` is "gomp" or "omp". The result is zero if this build has no program for it.
double measure_openmp_stencil(std::string_view runtime, long width);

inline void require(bool holds, const char* what) {
  if (holds) return;
  static_cast<void>(std::fprintf(stderr, "debrief-bench: expected %s\n", what));
  std::_Exit(1);
}

template <class Function>
double nanoseconds_each(long count, Function&& run_all) {
  const auto start = std::chrono::steady_clock::now();
  run_all();
  const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
  return time.count() / static_cast<double>(count);
}

/// Runs `subject` and `baseline` in alternating short turns, so that drift in the machine's speed affects
/// both alike. Each returns its own cost.
template <class Subject, class Baseline>
Result compare(long turns, Subject&& subject, Baseline&& baseline) {
  subject();  // Warm-up, so that neither is charged for first touching memory.
  baseline();
  Result result;
  for (long turn = 0; turn < turns; ++turn) {
    result.figure += subject() / static_cast<double>(turns);
    result.baseline += baseline() / static_cast<double>(turns);
  }
  return result;
}

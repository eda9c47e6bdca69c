// A one-dimensional stencil graph, and the search for the smallest task at which it is still efficient.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "workloads.h"

/// Each task depends on its three neighbours in the previous step. Tasks are numbered step by step.
class Stencil {
 public:
  static constexpr long threads = 2;
  static constexpr long size = 1024;

  Stencil(long columns, long iterations) : width(columns), iterations_(iterations) {}

  /// Returns the half-open range of the tasks that `task` depends on.
  std::pair<long, long> inputs(long task) const {
    if (task < width) return {0, 0};
    const long above = task - width;
    return {above - (task % width != 0 ? 1 : 0), above + (task % width != width - 1 ? 2 : 1)};
  }

  [[gnu::noinline]] void run(long task) {
    std::uint64_t value = 1;
    for (auto [input, end] = inputs(task); input < end; ++input)
      value += cells_[static_cast<std::size_t>(input)].value;
    for (long i = 0; i < iterations_; ++i) value = value * value + 1 + (value >> 32U);
    cells_[static_cast<std::size_t>(task)].value = value;
  }

  /// Returns a digest of the results, and clears them.
  std::uint64_t take_results() {
    std::uint64_t digest = 0;
    for (Cell& cell : cells_) digest = 31 * digest + std::exchange(cell.value, 0);
    return digest;
  }

  const long width;

 private:
  struct alignas(64) Cell {
    std::uint64_t value = 0;
  };

  const long iterations_;
  std::vector<Cell> cells_{size};
};

inline long stencil_width(std::string_view workload) { return workload == "stencil" ? Stencil::threads : 16; }

/// Returns the task duration, in nanoseconds, at which the graph runs at 50% parallel efficiency.
/// `run_graph(Stencil&)` must build the graph and run it to its end.
template <class RunGraph>
double smallest_efficient_task(long width, RunGraph&& run_graph) {
  const auto median_of_five = [](auto&& measure) {
    std::vector<double> times(5);
    std::ranges::generate(times, measure);
    std::ranges::sort(times);
    return times[2];
  };
  double shorter_time = 0;
  double shorter_efficiency = 0;
  for (long iterations = 16;; iterations += iterations / 2) {
    Stencil stencil(width, iterations);
    const double time = median_of_five([&] {
      return nanoseconds_each(Stencil::size, [&] {
        for (long task = 0; task < Stencil::size; ++task) stencil.run(task);
      });
    });
    const std::uint64_t expected = stencil.take_results();
    const double efficiency = time / Stencil::threads / median_of_five([&] {
                                const double elapsed =
                                    nanoseconds_each(Stencil::size, [&] { run_graph(stencil); });
                                require(stencil.take_results() == expected, "each task to follow its inputs");
                                return elapsed;
                              });
    if (efficiency >= 0.5 || time > 1e5)
      return std::lerp(shorter_time, time,
                       std::min((0.5 - shorter_efficiency) / (efficiency - shorter_efficiency), 1.0));
    shorter_time = time;
    shorter_efficiency = efficiency;
  }
}

// The OpenMP program of the benchmark, with no line of Debrief in it. One thread creates the tasks.
// usage: PROGRAM empty COUNT, PROGRAM deps COUNT or PROGRAM 50us COUNT STEPS. It prints the nanoseconds for
// each task, and its peak memory in bytes. PROGRAM steps COUNT times so many steps, and prints how many take
// 50 µs. PROGRAM stencil WIDTH prints the nanoseconds of the shortest efficient task.
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <string>

#include "stencil.h"

namespace {

void run_empty(long count) {
  for (long i = 0; i < count; ++i) {
#pragma omp task
    asm volatile("");
  }
}

/// Each task reads two cells and changes a third.
void run_dependent(long count) {
  constexpr long width = 64;
  static std::array<long, width> cells{};
  long* const cell = cells.data();
  for (long i = 0; i < count; ++i) {
#pragma omp task depend(in : cell[(i + 7) % width], cell[(i + 29) % width]) depend(inout : cell[i % width])
    ++cell[i % width];
    if (i % window == window - 1) {  // LLVM's runtime would otherwise hold all the tasks at once.
#pragma omp taskwait
    }
  }
}

/// A fixed amount of arithmetic, so that a task which loses its core does not get shorter.
void compute(long steps) {
  unsigned long state = 1;
  for (long i = 0; i < steps; ++i) {
    state = state * 6364136223846793005UL + 1;
    asm volatile("" : "+r"(state));
  }
}

void run_long(long count, long steps) {
  for (long i = 0; i < count; ++i) {
#pragma omp task
    compute(steps);
  }
}

void run_stencil(Stencil& stencil) {
  static std::array<char, Stencil::size> outputs{};  // Their addresses stand for the tasks' results.
  [[maybe_unused]] char* const output = outputs.data();
  Stencil* const graph = &stencil;
  for (long task = 0; task < Stencil::size; ++task) {
    const long first = stencil.inputs(task).first;
    const long count = stencil.inputs(task).second - first;
    // NOLINTNEXTLINE(bugprone-branch-clone): the clauses differ.
    if (count == 0) {
#pragma omp task depend(out : output[task])
      graph->run(task);
    } else if (count == 2) {
#pragma omp task depend(in : output[first], output[first + 1]) depend(out : output[task])
      graph->run(task);
    } else {
#pragma omp task depend(in : output[first], output[first + 1], output[first + 2]) depend(out : output[task])
      graph->run(task);
    }
  }
#pragma omp taskwait
}

double shortest_stencil_task(long width) {
  double time = 0;
#pragma omp parallel num_threads(Stencil::threads)
#pragma omp single
  time = smallest_efficient_task(width, run_stencil);
  return time;
}

}  // namespace

int main(int argc, char** argv) try {
  require(argc == 3 || argc == 4, "a shape and a count");
  const std::string_view shape = argv[1];
  const long count = std::stol(argv[2]);
  if (shape == "steps") {
    double fastest = 1e9;
    for (int i = 0; i < 200; ++i)
      fastest = std::min(fastest, nanoseconds_each(count, [&] { compute(count); }));
    std::printf("%f 0\n", 50'000 / fastest);
    return 0;
  }
  if (shape == "stencil") {
    std::printf("%f 0\n", shortest_stencil_task(count));
    return 0;
  }
  const auto run = [&](long tasks) {
#pragma omp parallel
#pragma omp single
    {
      if (shape == "empty") run_empty(tasks);
      if (shape == "deps") run_dependent(tasks);
      if (shape == "50us") run_long(tasks, std::stol(argv[3]));
    }
  };
  run(10);  // The runtime starts its threads, and a tool opens its file.
  const double time = nanoseconds_each(count, [&] { run(count); });
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::printf("%f %ld\n", time, 1024 * usage.ru_maxrss);
} catch (const std::exception&) {
  return 2;
}

// The same work in oneTBB and in StarPU, each on two threads.
#include <starpu.h>
#include <tbb/flow_graph.h>
#include <tbb/global_control.h>
#include <tbb/task_group.h>

#include <algorithm>
#include <atomic>
#include <deque>

#include "stencil.h"

double measure_tbb(long count) {
  const tbb::global_control two_threads(tbb::global_control::max_allowed_parallelism, 2);
  tbb::task_group tasks;
  return nanoseconds_each(count, [&] {
    for (long left = count; left > 0; left -= window) {
      for (long i = std::min(left, window); i > 0; --i) tasks.run([] {});
      tasks.wait();
    }
  });
}

double measure_tbb_stencil(long width) {
  using tbb::flow::continue_msg;
  const tbb::global_control two_threads(tbb::global_control::max_allowed_parallelism, Stencil::threads);
  return smallest_efficient_task(width, [](Stencil& stencil) {
    tbb::flow::graph graph;
    std::deque<tbb::flow::continue_node<continue_msg>> nodes;
    for (long task = 0; task < Stencil::size; ++task) {
      nodes.emplace_back(graph, [&stencil, task](continue_msg) { stencil.run(task); });
      for (auto [input, end] = stencil.inputs(task); input < end; ++input)
        make_edge(nodes[static_cast<std::size_t>(input)], nodes.back());
    }
    std::for_each_n(nodes.begin(), stencil.width, [](auto& node) { node.try_put({}); });
    graph.wait_for_all();
  });
}

namespace {

/// StarPU's callback reads the task's record in place, with nothing to encode or decode.
void check_record(void* checked) {
  starpu_profiling_task_info& record = *starpu_task_get_current()->profiling_info;
  require(starpu_timing_timespec_delay_us(&record.start_time, &record.end_time) >= 0,
          "StarPU's times in order");
  ++*static_cast<std::atomic<long>*>(checked);
}

void start_starpu(int workers) {
  setenv("STARPU_SILENT", "1", 0);
  starpu_conf settings{};
  starpu_conf_init(&settings);
  settings.ncpus = workers;
  settings.ncuda = 0;
  settings.nopencl = 0;
  require(starpu_init(&settings) == 0, "StarPU to start");
}

void run_in_starpu(Stencil& stencil) {
  struct Cell {
    Stencil* stencil;
    long task;
  };
  starpu_codelet codelet{};
  starpu_codelet_init(&codelet);
  codelet.cpu_funcs[0] = [](void** /*buffers*/, void* argument) {
    const Cell& cell = *static_cast<Cell*>(argument);
    cell.stencil->run(cell.task);
  };
  std::vector<Cell> cells;
  std::vector<starpu_task*> tasks;
  cells.reserve(Stencil::size);
  for (long number = 0; number < Stencil::size; ++number) {
    starpu_task* task = tasks.emplace_back(starpu_task_create());
    task->cl = &codelet;
    task->cl_arg = &cells.emplace_back(Cell{&stencil, number});
    task->destroy = 0;  // Later tasks name it as a dependency, so it must stay.
    const auto [first, end] = stencil.inputs(number);
    starpu_task_declare_deps_array(task, static_cast<unsigned>(end - first), tasks.data() + first);
    require(starpu_task_submit(task) == 0, "StarPU to accept a task");
  }
  starpu_task_wait_for_all();
  std::ranges::for_each(tasks, starpu_task_destroy);
}

}  // namespace

double measure_starpu(std::string_view workload, long count) {
  if (workload.starts_with("stencil")) {
    start_starpu(Stencil::threads);
    const double time = smallest_efficient_task(stencil_width(workload), run_in_starpu);
    starpu_shutdown();
    return time;
  }
  const bool profiled = workload != "bare";
  const long width = workload == "echo" ? 1 : window;
  start_starpu(1);
  if (profiled) starpu_profiling_status_set(STARPU_PROFILING_ENABLE);
  starpu_codelet empty{};
  starpu_codelet_init(&empty);
  empty.cpu_funcs[0] = [](void** /*buffers*/, void* /*argument*/) {};

  std::atomic<long> checked{0};
  const double time = nanoseconds_each(count, [&] {
    for (long left = count; left > 0; left -= width) {
      for (long i = std::min(left, width); i > 0; --i) {
        starpu_task* task = starpu_task_create();
        task->cl = &empty;
        task->callback_func = profiled ? check_record : nullptr;
        task->callback_arg = &checked;
        require(starpu_task_submit(task) == 0, "StarPU to accept a task");
      }
      starpu_task_wait_for_all();
    }
  });
  starpu_shutdown();
  require(checked == (profiled ? count : 0), "a callback for each of StarPU's tasks");
  return time;
}

// The same work in oneTBB and in StarPU, each on two threads.
#include <starpu.h>
#include <tbb/global_control.h>
#include <tbb/task_group.h>

#include <algorithm>
#include <atomic>

#include "workloads.h"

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

namespace {

/// StarPU's callback reads the task's record in place, with nothing to encode or decode.
void check_record(void* checked) {
  starpu_profiling_task_info& record = *starpu_task_get_current()->profiling_info;
  require(starpu_timing_timespec_delay_us(&record.start_time, &record.end_time) >= 0,
          "StarPU's times in order");
  ++*static_cast<std::atomic<long>*>(checked);
}

void start_starpu() {
  setenv("STARPU_SILENT", "1", 0);
  starpu_conf settings{};
  starpu_conf_init(&settings);
  settings.ncpus = 1;
  settings.ncuda = 0;
  settings.nopencl = 0;
  require(starpu_init(&settings) == 0, "StarPU to start");
}

}  // namespace

double measure_starpu(std::string_view workload, long count) {
  const bool profiled = workload != "bare";
  const long width = workload == "echo" ? 1 : window;
  start_starpu();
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

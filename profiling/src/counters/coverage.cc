#include "counters/coverage.h"

#include <glob.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <utility>

namespace debrief::detail {
namespace {

int open_task_clock() {
  perf_event_attr event{};
  event.size = sizeof event;
  event.type = PERF_TYPE_SOFTWARE;
  event.config = PERF_COUNT_SW_TASK_CLOCK;
  event.exclude_kernel = 1;  // So that it needs no privilege. A clock runs in the kernel all the same.
  event.exclude_hv = 1;
  return static_cast<int>(syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC));
}

}  // namespace

// Units of the cores list them in "cpus". Those of the uncore have "cpumask" instead.
bool has_hybrid_cores() {
  glob_t units{};
  const bool has_several =
      glob("/sys/bus/event_source/devices/*/cpus", 0, nullptr, &units) == 0 && units.gl_pathc > 1;
  globfree(&units);
  return has_several;
}

CountCoverage::CountCoverage() : descriptor_(open_task_clock()) {}

CountCoverage::~CountCoverage() {
  if (is_open()) close(descriptor_);
}

long long CountCoverage::running_time() const {
  long long time = 0;
  // NOLINTNEXTLINE(clang-analyzer-unix.BlockInCriticalSection): reading a counter does not block.
  return read(descriptor_, &time, sizeof time) == sizeof time ? time : 0;
}

// The thread's time is taken inside the group's two reads, so a group that never stopped has the longer.
bool CountCoverage::after_read(long long counting) {
  const long long ran = before_read_ - std::exchange(after_last_read_, running_time());
  const long long counted = counting - std::exchange(last_counting_, counting);
  return counted >= ran - ran / 1000;
}

}  // namespace debrief::detail

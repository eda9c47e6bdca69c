#include "host/off_cpu.h"

#include <sys/resource.h>

#include <algorithm>

#include "own_clock.h"

namespace debrief::detail {

ProfilingMeasurements::OperationOffCpu OffCpuWindow::sample(Timestamp now) {
  constexpr Duration noise{5'000};  // The two clocks are read a moment apart.
  const Duration cpu_time = thread_cpu_time();
  const Duration used = cpu_time - std::exchange(cpu_time_, cpu_time);
  const Duration off = Duration(now - std::exchange(start_, now)) - used;
  // A forked child's CPU clock begins again at zero.
  const bool is_first = times_slept_ < 0 || used.count() < 0;
  if (!is_first && off < noise) return {};
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  const long slept_before = std::exchange(times_slept_, usage.ru_nvcsw);
  if (is_first) return {};
  if (slept_before != times_slept_) return {.asleep = off};
  return {.preempted = off};
}

}  // namespace debrief::detail

// Finds the CPUs that the process may run on, even after an OpenMP runtime has bound the main thread to a
// few.
#pragma once

#include <sched.h>

#include <array>
#include <optional>

namespace debrief::detail {

using CpuMask = std::array<cpu_set_t, 8>;  // Linux is built for at most 8,192 CPUs.

/// The number of CPUs that the process was given. This is the calling thread's affinity mask, plus any CPUs
/// that OpenMP's binding has taken out of it.
int count_cpus_of_process();

/// Lets the calling thread run on all of the process's CPUs for a scope. Threads that it starts meanwhile
/// inherit the wider mask.
class UnboundThread {
 public:
  UnboundThread();
  UnboundThread(const UnboundThread&) = delete;
  UnboundThread& operator=(const UnboundThread&) = delete;
  ~UnboundThread();

 private:
  std::optional<CpuMask> binding_;  // The mask to restore, if the constructor changed it.
};

/// Warns if several CPU `processors` must share a single CPU, and OpenMP's binding may be the cause.
void warn_if_confined(int processors);

}  // namespace debrief::detail

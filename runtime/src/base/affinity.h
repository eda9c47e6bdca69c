#pragma once

#include <sched.h>

#include <array>
#include <optional>

namespace debrief::detail {

using CpuMask = std::array<cpu_set_t, 8>;  // Linux is built for at most 8,192 CPUs.

/// The CPUs that the process was given. They are the calling thread's, unless OpenMP has bound that to a few.
int count_cpus_of_process();

/// While it exists, the calling thread may run on all of those, and so may the threads that it starts.
class UnboundThread {
 public:
  UnboundThread();
  UnboundThread(const UnboundThread&) = delete;
  UnboundThread& operator=(const UnboundThread&) = delete;
  ~UnboundThread();

 private:
  std::optional<CpuMask> binding_;
};

/// Warns if OpenMP's binding still leaves so many CPU processors with a single CPU.
void warn_if_confined(int processors);

}  // namespace debrief::detail

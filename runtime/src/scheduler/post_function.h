#pragma once

#include <functional>
#include <memory>
#include "scheduler/job.h"
#include "scheduler/scheduler_thread.h"

namespace debrief::detail {

/// Has a worker of `destination` call `work`, passing that worker's thread state. `work` must not throw.
/// Drain and shutdown wait for it. This allocates, so keep it off hot paths.
template <class Thread>
void post_function(Destination& destination, Thread& sender,
                   std::type_identity_t<std::function<void(Thread&)>> work) {
  struct FunctionJob final : Job {
    explicit FunctionJob(std::function<void(Thread&)>&& its_work)
        : Job(rank_to_start(0)), work(std::move(its_work)) {}
    void run(SchedulerThread& thread) noexcept override {
      std::unique_ptr<FunctionJob>(this)->work(static_cast<Thread&>(thread));
      thread.tally.ended.add();
    }
    std::function<void(Thread&)> work;
  };
  auto job = std::make_unique<FunctionJob>(std::move(work));  // First, so that a failure is not counted.
  sender.tally.begun.add();
  destination.post(*job.release(), sender);
}

}  // namespace debrief::detail

#pragma once

#include "base/node_rank.h"
#include "scheduler/inbox.h"
#include "scheduler/tally.h"

namespace debrief {
class ProcessorMeter;
}

namespace debrief::detail {

class SubmissionQueue;
class Worker;
struct Activation;
struct Scheduler;

/// The scheduler's part of a thread's state. Each layer up to `operations/` derives from the part below it
/// and adds its own. Only the complete `ThreadState` is ever created, so a layer may cast down to its own
/// part.
struct alignas(no_false_sharing) SchedulerThread {
  SchedulerThread(Scheduler& its_scheduler, NodeRank rank, Worker* own_worker)
      : scheduler(its_scheduler), self(rank), worker(own_worker) {}
  SchedulerThread(const SchedulerThread&) = delete;
  SchedulerThread& operator=(const SchedulerThread&) = delete;

  /// Gives back what the thread has reserved for itself. Called before it sleeps or leaves the runtime.
  virtual void before_idle() = 0;

  Scheduler& scheduler;
  const NodeRank self;
  Worker* const worker;              ///< Null for a thread that is not a worker.
  Activation* activation = nullptr;  ///< The task or callback that the thread is running.
  ProcessorMeter* meter = nullptr;   ///< Set for a processor, if the meter runs.
  Tally tally;
  Inbox::Lanes lanes;
  std::vector<SubmissionQueue*> submission_queues;  ///< By the index of the group, which owns the queue.

 protected:
  ~SchedulerThread() = default;
};

/// The calling thread's state. Null on a thread that is not a worker and is not in a call to the runtime.
inline constinit thread_local SchedulerThread* current_thread = nullptr;

}  // namespace debrief::detail

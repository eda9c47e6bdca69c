#pragma once

#include <array>

#include "scheduler/ranked_queue.h"

namespace debrief::detail {

/// The addresses of the last few jobs that one thread put in inboxes.
class RecentJobs {
 public:
  const Job* replace_oldest(const Job& job) { return std::exchange(jobs_[count_++ % jobs_.size()], &job); }

 private:
  std::array<const Job*, 8> jobs_{};
  std::size_t count_ = 0;
};

/// Carries jobs from any thread to one worker, without a lock. The worker takes all that have arrived at
/// once. Accesses are sequentially consistent, as the worker's check before sleeping requires.
///
/// Following a list that another core wrote costs a cache miss for each link, one after another. So each job
/// also names one that its sender sent some time before, which the worker fetches while it gets there.
class Inbox {
 public:
  bool empty() const { return newest_.load() == nullptr; }

  void push(Job& job, RecentJobs& sender) {
    job.sent_earlier = sender.replace_oldest(job);
    // Guessing that it is empty, instead of looking, fetches the cache line once and not twice.
    job.next = nullptr;
    while (!newest_.compare_exchange_weak(job.next, &job)) {
    }
  }

  void move_to(RankedQueue& queue) {
    const Job* newest = newest_.load();
    if (newest == nullptr) return;
    prefetch_for_writing(newest, 3 * cache_line);  // While the exchange waits for its own line.
    Job* oldest = nullptr;
    for (Job* job = newest_.exchange(nullptr); job != nullptr;) {
      prefetch_for_writing(job->sent_earlier, cache_line);
      prefetch_for_writing(job, job->footprint());
      oldest = std::exchange(job, std::exchange(job->next, oldest));
    }
    while (oldest != nullptr) queue.push(*std::exchange(oldest, oldest->next));
  }

 private:
  alignas(no_false_sharing) std::atomic<Job*> newest_{nullptr};
};

}  // namespace debrief::detail

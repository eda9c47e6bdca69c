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

/// Carries jobs from any thread to one worker, without a lock. The worker takes all the jobs that have
/// arrived in one exchange. Accesses are sequentially consistent, which the worker's last check before
/// sleeping relies on.
///
/// Walking a list that another core wrote costs a cache miss for each link, one after another. So each job
/// also points to a job that its sender posted a little earlier, which the worker prefetches during the walk.
class Inbox {
 public:
  bool empty() const { return newest_.load() == nullptr; }

  void push(Job& job, RecentJobs& sender) {
    job.sent_earlier = sender.replace_oldest(job);
    // Assume that the inbox is empty. Loading `newest_` first would fetch its cache line twice.
    job.next = nullptr;
    while (!newest_.compare_exchange_weak(job.next, &job)) {
    }
  }

  /// Moves all jobs to `queue`, oldest first. Only the owning worker calls it.
  void move_to(RankedQueue& queue) {
    if (const Job* newest = newest_.load()) move_all(newest, queue);
  }

 private:
  [[gnu::noinline]] void move_all(const Job* newest, RankedQueue& queue) {
    prefetch_for_writing(newest, 3 * cache_line);  // Overlaps with the cache miss of the exchange.
    Job* oldest = nullptr;
    for (Job* job = newest_.exchange(nullptr); job != nullptr;) {
      prefetch_for_writing(job->sent_earlier, cache_line);
      prefetch_for_writing(job, job->footprint());
      oldest = std::exchange(job, std::exchange(job->next, oldest));
    }
    while (oldest != nullptr) queue.push(*std::exchange(oldest, oldest->next));
  }

  alignas(no_false_sharing) std::atomic<Job*> newest_{nullptr};
};

}  // namespace debrief::detail

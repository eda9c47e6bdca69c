#pragma once

#include "scheduler/ranked_queue.h"

namespace debrief::detail {

/// Carries jobs from any thread to one worker, without a lock. The worker takes all that have arrived at
/// once. Accesses are sequentially consistent, as the worker's check before sleeping requires.
class Inbox {
 public:
  bool empty() const { return newest_.load() == nullptr; }

  void push(Job& job) {
    // Guessing that it is empty, instead of looking, fetches the cache line once and not twice.
    job.next = nullptr;
    while (!newest_.compare_exchange_weak(job.next, &job)) {
    }
  }

  void move_to(RankedQueue& queue) {
    if (empty()) return;
    Job* oldest = nullptr;
    for (Job* job = newest_.exchange(nullptr); job != nullptr;) {
      prefetch_for_writing(job, bytes_to_prefetch);
      oldest = std::exchange(job, std::exchange(job->next, oldest));
    }
    while (oldest != nullptr) queue.push(*std::exchange(oldest, oldest->next));
  }

 private:
  static constexpr std::size_t bytes_to_prefetch = 3 * cache_line;

  alignas(no_false_sharing) std::atomic<Job*> newest_{nullptr};
};

}  // namespace debrief::detail

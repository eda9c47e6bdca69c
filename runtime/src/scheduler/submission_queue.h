#pragma once

#include "base/fences.h"
#include "scheduler/job_ring.h"
#include "scheduler/ranked_queue.h"

namespace debrief::detail {

/// Sets `bound` to `rank` if that is higher, and returns whether it was. Otherwise it only reads.
inline bool raise_bound(std::atomic<Rank>& bound, Rank rank) {
  Rank seen = bound.load();
  while (seen < rank && !bound.compare_exchange_weak(seen, rank)) {
  }
  return seen < rank;
}

/// The jobs that one sender has posted to a group, in order of rank and then of arrival. The sender publishes
/// a job with a plain store. The lock is for the members who take from this queue.
class SubmissionQueue {
 public:
  /// No job has a higher rank than this, except during a call that changes it. It can be too high, if a job
  /// was taken before its `push` returned, and then the next `take` corrects it.
  Rank top_rank() const { return top_rank_.load(); }

  /// For the sender. Returns whether `top_rank` rose.
  bool push(Job& job) {
    const Rank rank = job.rank;
    if (!ring_.push(job)) return push_locked(job);
    // Either this thread sees that `take` has lowered the top rank, or `take` then sees the job.
    full_fence();
    return raise_bound(top_rank_, rank);
  }
  /// As `push`, for any thread. It needs no memory, but the job may overtake its equals, or lose its rank.
  bool push_locked(Job& job) {
    const SpinLockGuard lock(lock_);
    sorted_.push(job);
    return raise_bound(top_rank_, sorted_.top_rank());
  }

  struct Taken {
    Job* job;  ///< Null if there is none of the rank that was asked for.
    bool has_changed_top_rank;
  };
  /// Removes the best job, if its rank is at least `least`.
  Taken take(Rank least) {
    const SpinLockGuard lock(lock_);
    const Rank top = top_rank();
    sort_until(top);
    Job* job = sorted_.top_rank() >= least ? sorted_.pop() : nullptr;
    sort_until(top);
    if (sorted_.top_rank() >= top) return {job, false};
    top_rank_ = sorted_.top_rank();
    full_fence();
    sort_until(before_all);
    raise_bound(top_rank_, sorted_.top_rank());
    return {job, true};
  }

 private:
  /// Empties the ring only as far as the first job of that rank, so the lock is held briefly.
  void sort_until(Rank rank) DEBRIEF_REQUIRES(lock_) {
    while (sorted_.top_rank() < rank) {
      Job* job = ring_.pop();
      if (job == nullptr) return;
      sorted_.push(*job);
    }
  }

  JobRing ring_;  // Whoever holds the lock is its receiver.
  SpinLock lock_;
  RankedQueue sorted_ DEBRIEF_GUARDED_BY(lock_);
  alignas(no_false_sharing) std::atomic<Rank> top_rank_{no_job};
};

}  // namespace debrief::detail

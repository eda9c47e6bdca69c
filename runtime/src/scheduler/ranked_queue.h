#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "scheduler/job.h"

namespace debrief::detail {

/// A queue of jobs, ordered by rank and then by arrival. Jobs of the default rank, zero, go in a list and
/// bypass the heap. Not thread-safe.
class RankedQueue {
 public:
  RankedQueue() { heap_.reserve(64); }

  Rank top_rank() const {
    const Rank in_heap = heap_.empty() ? no_job : heap_.front().rank;
    return first_ != nullptr ? std::max<Rank>(in_heap, 0) : in_heap;
  }

  void push(Job& job) {
    if (job.rank == 0) {
      push_to_list(job);
    } else {
      push_to_heap(job);
    }
  }

  /// Raises every resumption to the rank `resume_first`. Takes linear time.
  void promote_resumptions() {
    for (Entry& entry : heap_) {
      if (entry.job->is_resumption()) entry.rank = std::max(entry.rank, resume_first);
    }
    std::make_heap(heap_.begin(), heap_.end());
    for (Job* rest = std::exchange(first_, nullptr); rest != nullptr;) {
      Job& job = *std::exchange(rest, rest->next);
      if (job.is_resumption()) job.rank = std::max(job.rank, resume_first);
      push(job);
    }
  }

  /// Null if the queue is empty.
  Job* pop() {
    const Rank rank = top_rank();
    if (rank == no_job) return nullptr;
    return rank == 0 ? std::exchange(first_, first_->next) : pop_from_heap();
  }

 private:
  struct Entry {
    Rank rank;
    std::uint64_t arrival;
    Job* job;

    bool operator<(const Entry& other) const {
      return rank != other.rank ? rank < other.rank : arrival > other.arrival;
    }
  };

  void push_to_list(Job& job) {
    job.next = nullptr;
    Job*& link = first_ == nullptr ? first_ : last_->next;
    link = &job;
    last_ = &job;
  }

  // Out of line, so that the usual case is small enough to be inlined.
  [[gnu::noinline]] void push_to_heap(Job& job) try {
    heap_.push_back({job.rank, ++arrivals_, &job});
    std::push_heap(heap_.begin(), heap_.end());
  } catch (const std::bad_alloc&) {
    push_to_list(job);  // The job loses its rank, but still runs.
  }

  [[gnu::noinline]] Job* pop_from_heap() {
    std::pop_heap(heap_.begin(), heap_.end());
    Job* job = heap_.back().job;
    heap_.pop_back();
    return job;
  }

  Job* first_ = nullptr;
  Job* last_ = nullptr;
  std::vector<Entry> heap_;
  std::uint64_t arrivals_ = 0;
};

}  // namespace debrief::detail

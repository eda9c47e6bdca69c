// The scheduler's basic types: ranks, jobs, and the destinations that jobs are posted to.
#pragma once

#include <debrief/profiling/clock.h>
#include <debrief/profiling/ids.h>

#include <atomic>
#include <cstdint>
#include <limits>

#include "base/cpu.h"

namespace debrief::detail {

struct SchedulerThread;

/// Orders jobs, higher first: by depth, then by priority, and then resumed jobs before new ones. The depth is
/// zero unless very many tasks are blocked: see `BlockedTasks`.
using Rank = std::int64_t;

/// The top rank of an empty queue.
inline constexpr Rank no_job = std::numeric_limits<Rank>::min();
/// Runs first, even on a worker that is held by a wait: see `Suspension`.
inline constexpr Rank before_all = std::numeric_limits<Rank>::max();
/// The rank of resumed jobs while the node is crowded: see `BlockedTasks`.
inline constexpr Rank resume_first = before_all - 1;
inline constexpr Rank ranks_per_depth = Rank{1} << 34U;

constexpr Rank rank_to_start(int priority, int depth = 0) {
  return depth * ranks_per_depth + Rank{priority} * 2;
}
constexpr Rank rank_to_resume(int priority) { return rank_to_start(priority) + 1; }
constexpr int depth_of(Rank rank) { return static_cast<int>((rank + ranks_per_depth / 2) / ranks_per_depth); }
/// The depth is in the bits that the cast drops.
constexpr int priority_of(Rank rank) { return static_cast<std::int32_t>(rank >> 1); }
static_assert(priority_of(rank_to_start(INT32_MIN, 3)) == INT32_MIN && priority_of(rank_to_resume(-1)) == -1);

/// A piece of work for a worker. This is all that the scheduler knows of tasks and responses.
class Job {
 public:
  explicit Job(Rank job_rank) : rank(job_rank) {}

  /// Called once for each post, on a worker. The job may suspend, and may destroy itself.
  virtual void run(SchedulerThread& thread) noexcept = 0;

  /// Roughly how many bytes, starting at `this`, the job touches when it runs. The worker prefetches them.
  virtual std::size_t footprint() const { return cache_line; }
  /// Whether this resumes a suspended job, which already has a stack.
  virtual bool is_resumption() const { return false; }

  Job* next = nullptr;   ///< For the queue that holds the job.
  Timestamp posted = 0;  ///< For `Inbox`.
  Rank rank;             ///< Fixed once the job has been posted.

 protected:
  ~Job() = default;
};

/// What a processor handle names: a worker, or a group of them.
class Destination {
 public:
  Destination(ProcessorId id, std::size_t position) : id_(id), position_(position) {}

  ProcessorId id() const { return id_; }
  /// A dense index among all of the node's workers and groups. Other destinations have zero, like the service
  /// worker, which no client can name.
  std::size_t position() const { return position_; }

  /// Queues `job`, from any thread. The job may already have run and been destroyed when this returns.
  virtual void post(Job& job, SchedulerThread& sender) = 0;
  /// Whether a worker that is not paused for the response budget can take its jobs.
  virtual bool has_unpaused_worker() const = 0;
  /// Whether some of its responses are in the `Overflow`.
  bool is_overflowing() const { return overflowing_lanes.load(std::memory_order_relaxed) != 0; }

 protected:
  ~Destination() = default;

 private:
  const ProcessorId id_;
  const std::size_t position_;

 public:
  std::atomic<int> overflowing_lanes{0};  ///< How many of its queues in the `Overflow` are not empty.
  // Running totals for the response budget, of the responses that are in a file or on their way to another
  // node. Each thread counts the others by itself: see `QueueLengths`.
  alignas(no_false_sharing) std::atomic<std::uint64_t> response_bytes_queued{0};
  alignas(no_false_sharing) std::atomic<std::uint64_t> response_bytes_handled{0};
};

}  // namespace debrief::detail

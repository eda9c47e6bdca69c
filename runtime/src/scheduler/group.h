#pragma once

#include <debrief/profiling/mutex.h>

#include <atomic>
#include <random>
#include <vector>

#include "base/stable_array.h"
#include "scheduler/steal_deque.h"
#include "scheduler/submission_queue.h"

namespace debrief::detail {

class Worker;

/// Workers that share jobs. A job that a member posts at the default rank goes on that member's own deque,
/// where the member takes the newest first and others may steal. Any other job is *shared*: it goes on its
/// sender's `SubmissionQueue`, and members take from a queue whose top rank is the group's, so priorities
/// hold across the group. That rank is the only word that all senders write, and they do so only when it
/// changes.
class Group final : public Destination {
 public:
  /// Which job to take among those of equal rank.
  enum Preference { OWN_NEWEST, OWN_OLDEST, SHARED };

  /// A member's place in the group. Only that member calls these.
  struct Membership {
    /// The best rank that `take` could return.
    Rank top_rank() const {
      const Rank shared = group.shared_rank();
      return shared > 0 || own.empty() ? shared : 0;
    }
    /// `take` uses the shared jobs or the member's own deque, and `steal` uses the other members' deques.
    /// Both return null if they find nothing, or another member was quicker.
    Job* take(Preference preference, std::minstd_rand& random) const;
    Job* steal() const;

    Group& group;
    StealDeque& own;
  };

  Group(ProcessorId id, std::size_t position, std::vector<Worker*> members);

  const std::vector<Worker*>& members() const { return members_; }
  Membership membership(std::size_t member) { return {*this, deques_[member]}; }

  void post(Job& job, SchedulerThread& sender) override;
  bool has_unpaused_worker() const override;

  Rank shared_rank() const { return shared_rank_.load(std::memory_order_relaxed); }
  bool has_jobs() const;
  /// Counts the sleeping members. A member counts itself before its last call of `has_jobs`, so either it
  /// sees a new job or the job's poster sees the sleeper.
  void count_sleepers(int change) { sleepers_ += change; }
  void wake_a_sleeper();

 private:
  void submit(Job& job, SchedulerThread& sender);
  /// Null if there is no memory for it.
  SubmissionQueue* add_queue(SchedulerThread& sender);
  Job* take_shared(std::minstd_rand& random);
  void update_shared_rank();

  const std::vector<Worker*> members_;
  std::vector<StealDeque> deques_;
  std::atomic<int> sleepers_{0};

  alignas(no_false_sharing) std::atomic<Rank> shared_rank_{no_job};  // The top rank of all `queues_`.
  // Appended to under the mutex, and read without it. The first is for senders with no memory for their own.
  alignas(no_false_sharing) StableArray<SubmissionQueue, 4> queues_;
  Mutex queues_mutex_;
};

}  // namespace debrief::detail

#pragma once

#include <atomic>
#include <vector>

#include "scheduler/ranked_queue.h"
#include "scheduler/steal_deque.h"

namespace debrief::detail {

class Worker;

/// Workers that share jobs. A job that a member posts at the default rank goes on that member's own deque,
/// where the member takes the newest first and others may steal. All other jobs go to a shared queue, so that
/// priorities hold across the group.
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
    /// `take` uses the shared queue or the member's own deque, and `steal` uses the other members' deques.
    /// Both return null if they find nothing, or another member was quicker.
    Job* take(Preference preference) const;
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
  Job* take_shared();

  const std::vector<Worker*> members_;
  std::vector<StealDeque> deques_;
  std::atomic<int> sleepers_{0};

  alignas(no_false_sharing) std::atomic<Rank> shared_rank_{no_job};  // The top rank of `shared_`.
  alignas(no_false_sharing) SpinLock shared_lock_;
  RankedQueue shared_ DEBRIEF_GUARDED_BY(shared_lock_);
};

}  // namespace debrief::detail

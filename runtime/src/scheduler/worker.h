#pragma once

#include <debrief/profiling/mutex.h>

#include <cfenv>
#include <climits>
#include <map>
#include <random>
#include <thread>

#include "base/deadline.h"
#include "base/stable_array.h"
#include "scheduler/blocked_tasks.h"
#include "scheduler/fiber_pool.h"
#include "scheduler/group.h"
#include "scheduler/inbox.h"

namespace debrief::detail {

class Worker;

/// What the node does for each worker that starts.
class WorkerSetup {
 public:
  /// Called while the worker is being constructed, when only its id is valid.
  virtual SchedulerThread& create_state(Worker& worker) = 0;
  /// Called on the worker's own thread, before its first job.
  virtual void on_thread_start(Worker& worker) = 0;

 protected:
  ~WorkerSetup() = default;
};

/// A suspended job. Posting this to the same worker resumes it. A suspension of rank `before_all` *holds* the
/// worker: until it resumes, the worker runs only jobs of that rank.
class Suspension : public Job {
 public:
  explicit Suspension(Rank its_rank) : Job(its_rank), holds_worker(its_rank == before_all) {}

  void run(SchedulerThread& thread) noexcept final;
  bool is_resumption() const final { return true; }
  /// Called by the worker, between jobs, if the deadline passes first.
  virtual void time_out() = 0;

  const bool holds_worker;

 protected:
  ~Suspension() = default;

 private:
  friend class Worker;
  std::unique_ptr<Fiber> fiber_;
  bool has_timer_ = false;
};

/// A processor's thread. It runs the highest-ranked job from its own queue and those of its groups.
class Worker final : public Destination {
 public:
  Worker(WorkerSetup& setup, ProcessorId id, std::size_t position, std::size_t stack_bytes);
  ~Worker() { stop(); }

  void start(WorkerSetup& setup, const std::string& thread_name);
  /// Blocks until the thread has finished its set-up, which allocates, and `thread_id()` is valid.
  void await_start() const { thread_id_.wait(0); }
  /// Ends the thread once it has no job to run.
  void stop();

  // Any thread may call these.
  void post(Job& job, SchedulerThread& sender) override;
  bool has_unpaused_worker() const override { return !paused_.load(); }
  /// Whether the worker would take the group's best job, if it were woken now.
  bool would_take(const Group& group) const;
  /// Whether it went to sleep while `BlockedTasks` was limiting which jobs it may start.
  bool is_asleep_at_ceiling() const { return least_while_asleep_.load() != no_job; }
  /// Returns whether the worker was asleep.
  bool wake() { return sleeping_.load() && wake_with_lock(); }
  /// Calls must not overlap.
  void join_group(const Group::Membership& membership);

  // For the watchdog.
  /// Whether the worker is idle, and if so what will end that.
  enum class Rest { AWAKE, UNTIL_A_TIMER, UNTIL_WOKEN };
  Rest rest();
  /// Whether it is asleep with work that it may not start, as too many tasks are blocked.
  bool is_deferring_work();
  pid_t thread_id() const { return thread_id_.load(); }
  /// Its suspended jobs that will run again by themselves, unless a running one blocks the thread.
  std::atomic<int> polling_jobs{0};

  // Only the worker's own thread calls these.
  const Mapping& running_stack() const { return fibers_.running().stack(); }
  const Group::Membership* membership_in(const Group& group) const;
  /// Marks the worker as paused for the response budget: see `Budget::pace`.
  void set_paused(bool paused) { paused_ = paused; }
  /// Call this before arranging to be resumed, as it may throw `std::bad_alloc` and `suspend` cannot.
  void prepare_to_suspend() { fibers_.reserve(); }
  /// Suspends the running job, and runs others until `suspension` has been posted and reaches the front of
  /// the queue. `priority` is the suspended job's.
  void suspend(Suspension& suspension, int priority, Deadline deadline);

 private:
  friend class Suspension;

  static void loop(void* worker);
  Job* next_job();
  /// Whether a group may have a better job than the worker's own best.
  bool is_outranked() const;
  Job* next_job_among_groups(bool is_fairness_turn);
  /// The lowest rank that the worker may start now, or `no_job` if it is not throttled.
  Rank least_admitted_rank() const {
    return fibers_.suspended_count() > allowance_ ? blocked_.least_admitted_rank(highest_blocked_priority_)
                                                  : no_job;
  }
  Job* next_admitted_job(Rank least);
  bool is_held() const { return held_.load(); }
  void expire_timers();
  bool has_jobs(Rank least) const;
  void await_jobs();
  void sleep();
  bool wake_with_lock();

  Inbox inbox_;
  // For ranks above the default. It is checked before each job, and seldom written.
  Inbox urgent_inbox_;

  alignas(no_false_sharing) std::atomic<bool> sleeping_{false};
  std::atomic<bool> stopping_{false};
  std::atomic<bool> paused_{false};
  std::atomic<bool> held_{false};  // See `Suspension`.
  std::atomic<bool> spins_for_timer_{false};
  std::atomic<Rank> least_while_asleep_{no_job};  // `least_admitted_rank()` when it went to sleep.
  // These three describe the current sleep, and are valid only while `sleeping_` is set.
  bool counted_asleep_ DEBRIEF_GUARDED_BY(sleep_mutex_) = false;
  bool has_timer_ DEBRIEF_GUARDED_BY(sleep_mutex_) = false;
  bool has_own_jobs_ DEBRIEF_GUARDED_BY(sleep_mutex_) = false;
  Mutex sleep_mutex_;
  std::condition_variable woken_;
  std::thread thread_;
  std::atomic<pid_t> thread_id_{0};
  const Mapping signal_stack_;
  StableArray<Group::Membership> memberships_;

  // Once the worker has started, only its own thread changes the members from here on.
  alignas(no_false_sharing) SchedulerThread& state_;
  BlockedTasks& blocked_;
  const std::size_t allowance_;
  int highest_blocked_priority_ = INT_MIN;  // The maximum since the worker last had no blocked task.
  std::uint64_t promoted_in_epoch_ = 0;
  RankedQueue ready_;
  FiberPool fibers_;
  std::fenv_t floating_point_mode_{};  // Copied from the thread that created the runtime.
  std::multimap<Deadline::value_type, Suspension*> timers_;
  unsigned turn_ = 0;
  std::minstd_rand random_;
  bool just_woke_ = false;
};

}  // namespace debrief::detail

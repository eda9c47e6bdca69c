#pragma once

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

/// A job that has suspended itself. Posting it to the same worker resumes it. One ranked `before_all` holds
/// the worker, which until then runs only jobs of that rank.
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

/// A processor's thread. It runs the best-ranked job that is its own or one of its groups'.
class Worker final : public Destination {
 public:
  Worker(WorkerSetup& setup, ProcessorId id, std::size_t position, std::size_t stack_bytes);
  ~Worker() { stop(); }

  void start(WorkerSetup& setup, const std::string& thread_name);
  /// Returns when its thread has set itself up, which allocates, and has an id.
  void await_start() const { thread_id_.wait(0); }
  /// Ends the thread once it has no job to run.
  void stop();

  // Any thread may call these.
  void post(Job& job, SchedulerThread& sender) override;
  bool has_unpaused_worker() const override { return !paused_.load(); }
  /// Whether it would take the group's best job, if it were woken now.
  bool would_take(const Group& group) const;
  bool is_asleep_at_ceiling() const { return least_while_asleep_.load() != no_job; }
  /// Returns whether the worker was asleep.
  bool wake() { return sleeping_.load() && wake_with_lock(); }
  /// One thread at a time.
  void join_group(const Group::Membership& membership);

  // For the watchdog.
  enum class Rest { AWAKE, UNTIL_A_TIMER, UNTIL_WOKEN };
  Rest rest();
  /// Whether it is asleep with work that it may not start, as too many tasks are blocked.
  bool is_deferring_work();
  pid_t thread_id() const { return thread_id_.load(); }

  // Only the worker's own thread calls these.
  const Mapping& running_stack() const { return fibers_.running().stack(); }
  const Group::Membership* membership_in(const Group& group) const;
  void set_paused(bool paused) { paused_ = paused; }
  /// Call this before arranging to be resumed, as it may throw `std::bad_alloc` and `suspend` cannot.
  void prepare_to_suspend() { fibers_.reserve(); }
  /// Runs other jobs until `suspension` has been posted and has had its turn.
  void suspend(Suspension& suspension, int priority, Deadline deadline);

 private:
  friend class Suspension;

  static void loop(void* worker);
  Job* next_job();
  /// Whether a group may have a better job than the worker's own best.
  bool is_outranked() const;
  Job* next_job_among_groups(bool exceptional);
  /// The lowest rank that it may start now.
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
  Inbox urgent_inbox_;  // Ranks above the default. It is checked before each job, and seldom written.

  alignas(no_false_sharing) std::atomic<bool> sleeping_{false};
  std::atomic<bool> stopping_{false};
  std::atomic<bool> paused_{false};
  std::atomic<bool> held_{false};
  std::atomic<bool> spins_for_timer_{false};
  std::atomic<Rank> least_while_asleep_{no_job};
  // These three need the mutex, and hold while it is asleep.
  bool counted_asleep_ = false;
  bool has_timer_ = false;
  bool has_own_jobs_ = false;
  std::mutex sleep_mutex_;
  std::condition_variable woken_;
  std::thread thread_;
  std::atomic<pid_t> thread_id_{0};
  const Mapping signal_stack_;
  StableArray<Group::Membership> memberships_;

  alignas(no_false_sharing) SchedulerThread& state_;
  BlockedTasks& blocked_;
  const std::size_t allowance_;
  int highest_blocked_priority_ = INT_MIN;  // Since it last had no blocked task.
  std::uint64_t promoted_in_epoch_ = 0;
  RankedQueue ready_;
  FiberPool fibers_;
  std::fenv_t floating_point_mode_{};  // That of the thread which made the runtime.
  std::multimap<Deadline::value_type, Suspension*> timers_;
  unsigned turn_ = 0;
  std::minstd_rand random_;
  bool just_woke_ = false;
};

}  // namespace debrief::detail

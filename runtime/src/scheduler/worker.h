#pragma once

#include <cfenv>
#include <map>
#include <random>
#include <thread>

#include "core/deadline.h"
#include "core/stable_array.h"
#include "scheduler/fiber_pool.h"
#include "scheduler/group.h"
#include "scheduler/inbox.h"

namespace debrief::detail {

class Node;

/// A job that has suspended itself. Posting it to the same worker resumes it. One ranked `before_all` holds
/// the worker, which until then runs only jobs of that rank.
class Suspension : public Job {
 public:
  using Job::Job;

  void run(ThreadState& thread) noexcept final;
  /// Called by the worker, between jobs, if the deadline passes first.
  virtual void time_out() = 0;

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
  Worker(Node& node, ProcessorId id, std::size_t position, std::size_t stack_bytes);
  ~Worker() { stop(); }

  void start(const std::string& thread_name);
  /// Ends the thread once it has no job to run.
  void stop();

  // Any thread may call these.
  void post(Job& job, ThreadState& sender) override;
  bool has_unpaused_worker() const override { return !paused_.load(); }
  bool is_held() const { return held_.load(); }
  /// Returns whether the worker was asleep.
  bool wake() { return sleeping_.load() && wake_with_lock(); }
  /// One thread at a time.
  void join_group(const Group::Seat& seat);

  // Only the worker's own thread calls these.
  const Group::Seat* seat_in(const Group& group) const;
  void set_paused(bool paused) { paused_ = paused; }
  /// Call this before arranging to be resumed, as it may throw `std::bad_alloc` and `suspend` cannot.
  void prepare_to_suspend() { fibers_.reserve(); }
  /// Runs other jobs until `suspension` has been posted and has had its turn.
  void suspend(Suspension& suspension, Deadline deadline);

 private:
  friend class Suspension;

  static void loop(void* worker);
  Job* next_job();
  /// Whether a group may have a better job than the worker's own best.
  bool is_outranked() const;
  Job* next_job_among_groups(bool exceptional);
  void expire_timers();
  bool has_jobs() const;
  void await_jobs();
  void sleep();
  bool wake_with_lock();

  Inbox inbox_;
  Inbox urgent_inbox_;  // Ranks above the default. It is checked before each job, and seldom written.

  alignas(no_false_sharing) std::atomic<bool> sleeping_{false};
  std::atomic<bool> stopping_{false};
  std::atomic<bool> paused_{false};
  std::atomic<bool> held_{false};
  bool counted_asleep_ = false;
  std::mutex sleep_mutex_;
  std::condition_variable woken_;
  std::thread thread_;
  StableArray<Group::Seat> seats_;

  alignas(no_false_sharing) ThreadState& state_;
  RankedQueue ready_;
  FiberPool fibers_;
  std::fenv_t floating_point_mode_{};  // That of the thread which made the runtime.
  std::multimap<Deadline::value_type, Suspension*> timers_;
  unsigned turn_ = 0;
  std::minstd_rand random_;
  bool just_woke_ = false;
};

}  // namespace debrief::detail

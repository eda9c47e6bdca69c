#include "scheduler/worker.h"

#include <pthread.h>
#include <unistd.h>

#include <debrief/profiling/meter.h>
#include "scheduler/scheduler.h"
#include "scheduler/stack_overflow.h"

namespace debrief::detail {
namespace {
// Among equal ranks, a worker prefers its own jobs, and then the newest that it posted to a group. That
// finishes one branch of a task tree before opening the next. So that a task which respawns itself cannot
// starve others, every 32nd turn is a *fairness turn*, which picks at random among the sources. Fairness
// turns are skipped while many tasks are suspended, as each may open another branch.
constexpr unsigned fairness_period = 32;
constexpr std::size_t many_suspended = 64;
}  // namespace

void Suspension::run(SchedulerThread& thread) noexcept { thread.worker->fibers_.resume(std::move(fiber_)); }

Worker::Worker(WorkerSetup& setup, ProcessorId id, std::size_t position, std::size_t stack_bytes)
    : Destination(id, position),
      signal_stack_(StackOverflowWatch::signal_stack_bytes, Mapping::DATA),
      state_(setup.create_state(*this)),
      blocked_(state_.scheduler.blocked),
      allowance_(blocked_.allowance()),
      fibers_(stack_bytes, loop, this),
      random_(position + 1) {
  std::fegetenv(&floating_point_mode_);
}

void Worker::start(WorkerSetup& setup, const std::string& thread_name) {
  state_.scheduler.activity.count_awake();
  thread_ = std::thread([this, &setup] {
    current_thread = &state_;
    setup.on_thread_start(*this);
    const StackOverflowWatch watch(signal_stack_);
    thread_id_ = gettid();
    thread_id_.notify_all();
    fibers_.enter();
    current_thread = nullptr;
  });
  pthread_setname_np(thread_.native_handle(), thread_name.c_str());
}

void Worker::stop() {
  if (!thread_.joinable()) return;
  stopping_ = true;
  wake_with_lock();
  thread_.join();
}

void Worker::post(Job& job, SchedulerThread& sender) {
  if (sender.worker == this) {
    inbox_.move_to(ready_);  // First, to keep the order of arrival.
    urgent_inbox_.move_to(ready_);
    ready_.push(job);
  } else {
    const bool is_urgent = job.rank > 0;
    Inbox::Lane* lane = sender.lanes.to(2 * position() + (is_urgent ? 1 : 0));
    if ((is_urgent ? urgent_inbox_ : inbox_).push(job, lane)) wake();
  }
}

void Worker::join_group(const Group::Membership& membership) {
  memberships_.emplace_back(membership);
  wake_with_lock();  // If the worker is asleep, the new group does not know, and would never wake it.
}

const Group::Membership* Worker::membership_in(const Group& group) const {
  for (std::size_t i = 0; i < memberships_.size(); ++i) {
    if (&memberships_[i].group == &group) return &memberships_[i];
  }
  return nullptr;
}

void Worker::suspend(Suspension& suspension, int priority, Deadline deadline) {
  highest_blocked_priority_ =
      fibers_.suspended_count() == 0 ? priority : std::max(highest_blocked_priority_, priority);
  suspension.has_timer_ = deadline.has_value();
  const auto timer = deadline ? timers_.emplace(*deadline, &suspension) : timers_.end();
  const bool holds = suspension.holds_worker;
  if (holds) held_ = true;
  const int task_depth = state_.meter != nullptr ? state_.meter->suspend_tasks() : 0;
  blocked_.add();
  fibers_.suspend(suspension.fiber_);
  if (blocked_.remove()) state_.scheduler.processors.wake_deferring_workers();
  if (state_.meter != nullptr) state_.meter->resume_tasks(task_depth);
  if (holds) held_ = false;
  if (suspension.has_timer_) timers_.erase(timer);
}

// Nothing on this frame may need destruction, as a spare fiber is freed without being unwound.
void Worker::loop(void* worker) {
  Worker& self = *static_cast<Worker*>(worker);
  // A new fiber inherits the floating-point mode of the task whose wait created it, so reset the mode.
  std::fesetenv(&self.floating_point_mode_);
  for (;;) {
    Job* job = self.next_job();
    if (std::exchange(self.just_woke_, false)) {
      // This worker may have been woken for a group's job and have picked a different one, so pass the
      // wake-up on.
      self.memberships_.for_each([](const Group::Membership& membership) {
        if (membership.group.has_jobs()) membership.group.wake_a_sleeper();
      });
    }
    if (job != nullptr) {
      job->run(self.state_);
      continue;
    }
    if (self.stopping_.load()) self.fibers_.leave();
    if (self.state_.meter != nullptr) self.state_.meter->begin_idle();
    const bool has_timer = !self.timers_.empty();
    if (has_timer) self.spins_for_timer_.store(true, std::memory_order_relaxed);
    self.await_jobs();
    if (has_timer) self.spins_for_timer_.store(false, std::memory_order_relaxed);
    if (self.state_.meter != nullptr) self.state_.meter->end_idle();
  }
}

Job* Worker::next_job() {
  if (!timers_.empty()) expire_timers();
  urgent_inbox_.move_to(ready_);
  if (is_held()) return ready_.top_rank() == before_all ? ready_.pop() : nullptr;
  if (const Rank least = least_admitted_rank(); least != no_job) return next_admitted_job(least);
  if (ready_.top_rank() < 0) inbox_.move_to(ready_);
  const bool is_fairness_turn = ++turn_ % fairness_period == 0 && fibers_.suspended_count() < many_suspended;
  Job* job = is_fairness_turn || is_outranked() ? next_job_among_groups(is_fairness_turn) : nullptr;
  return job != nullptr ? job : ready_.pop();
}

Job* Worker::next_admitted_job(Rank least) {
  inbox_.move_to(ready_);
  // Resumptions that were queued before the node became crowded may be stuck behind jobs that cannot start.
  if (const std::uint64_t epoch = blocked_.epoch(); std::exchange(promoted_in_epoch_, epoch) != epoch)
    ready_.promote_resumptions();
  Rank best = ready_.top_rank();
  const Group::Membership* source = nullptr;
  memberships_.for_each([&](const Group::Membership& membership) {
    if (membership.group.shared_rank() <= best) return;
    best = membership.group.shared_rank();
    source = &membership;
  });
  if (best < least) return nullptr;
  return source != nullptr ? source->take(Group::SHARED, random_) : ready_.pop();
}

bool Worker::is_outranked() const {
  const Rank own = ready_.top_rank();
  bool outranked = own < 0;
  memberships_.for_each(
      [&](const Group::Membership& membership) { outranked |= membership.group.shared_rank() > own; });
  return outranked;
}

Job* Worker::next_job_among_groups(bool is_fairness_turn) {
  const auto toss = [this] { return random_() < std::minstd_rand::max() / 2; };

  Rank best = ready_.top_rank();
  const Group::Membership* source = nullptr;
  const std::size_t group_count = memberships_.size();
  for (std::size_t i = 0; i < group_count; ++i) {
    const Rank rank = memberships_[i].top_rank();
    if (rank > best || (is_fairness_turn && rank == best && rank != no_job && toss())) {
      best = rank;
      source = &memberships_[i];
    }
  }
  if (best < 0 || (is_fairness_turn && best == 0 && source == nullptr)) {
    for (std::size_t i = 0; i < group_count; ++i) {
      if (Job* job = memberships_[i].steal()) return job;
    }
  }
  if (source == nullptr) return nullptr;
  return source->take(!is_fairness_turn ? Group::OWN_NEWEST
                      : toss()          ? Group::OWN_OLDEST
                                        : Group::SHARED,
                      random_);
}

void Worker::expire_timers() {
  while (!timers_.empty() && has_passed(timers_.begin()->first)) {
    Suspension& suspension = *timers_.extract(timers_.begin()).mapped();
    suspension.has_timer_ = false;
    suspension.time_out();
  }
}

bool Worker::has_jobs(Rank least) const {
  if (is_held()) return !urgent_inbox_.empty();
  bool found = !inbox_.empty() || !urgent_inbox_.empty() ||
               (ready_.top_rank() != no_job && ready_.top_rank() >= least);
  memberships_.for_each([&](const Group::Membership& membership) {
    found =
        found || (least == no_job ? membership.group.has_jobs() : membership.group.shared_rank() >= least);
  });
  return found;
}

bool Worker::would_take(const Group& group) const {
  return !is_held() && group.shared_rank() >= least_while_asleep_.load();
}

Worker::Rest Worker::rest() {
  const MutexLock lock(sleep_mutex_);
  if (!sleeping_) return spins_for_timer_.load(std::memory_order_relaxed) ? Rest::UNTIL_A_TIMER : Rest::AWAKE;
  return has_timer_ ? Rest::UNTIL_A_TIMER : Rest::UNTIL_WOKEN;
}

bool Worker::is_deferring_work() {
  const MutexLock lock(sleep_mutex_);
  if (!is_asleep_at_ceiling()) return false;
  bool found = has_own_jobs_;
  memberships_.for_each(
      [&](const Group::Membership& membership) { found = found || membership.group.has_jobs(); });
  return found;
}

void Worker::await_jobs() {
  if (id().kind() != ProcessorKind::IO && id().kind() != ProcessorKind::NONE) {
    for (Backoff backoff(state_.scheduler.activity); backoff.pause();) {
      if (has_jobs(least_admitted_rank()) || (!timers_.empty() && has_passed(timers_.begin()->first))) return;
    }
  }
  sleep();
}

void Worker::sleep() {
  Activity& activity = state_.scheduler.activity;
  state_.before_idle();
  inbox_.close_idle_lanes();
  urgent_inbox_.close_idle_lanes();
  MutexLock lock(sleep_mutex_);
  const std::size_t group_count = memberships_.size();
  const Rank least = is_held() ? no_job : least_admitted_rank();
  // Publish the intent to sleep before the last check for jobs. A poster queues its job first and then checks
  // for sleepers, so at least one of the two sees the other.
  if (least != no_job) {
    least_while_asleep_ = least;
    blocked_.count_sleepers(1);
  }
  sleeping_ = true;
  for (std::size_t i = 0; i < group_count; ++i) memberships_[i].group.count_sleepers(1);
  const bool can_raise_ceiling = least != no_job && blocked_.can_raise_ceiling();
  if (!has_jobs(least) && (least == no_job || least == least_admitted_rank()) && !stopping_.load()) {
    has_timer_ = !timers_.empty();
    has_own_jobs_ = ready_.top_rank() != no_job;
    // A timer or a raised ceiling will bring more work, so with either the node must not look quiet.
    counted_asleep_ = !has_timer_ && !can_raise_ceiling;
    if (counted_asleep_) {
      activity.count_asleep();
    } else {
      activity.announce();
    }
    wait_until(woken_, lock, timers_.empty() ? Deadline() : timers_.begin()->first,
               [this] { return !sleeping_; });
  }
  sleeping_ = false;
  if (least != no_job) {
    least_while_asleep_ = no_job;
    blocked_.count_sleepers(-1);
    if (least_admitted_rank() == no_job) blocked_.note_admission();
  }
  just_woke_ = true;
  for (std::size_t i = 0; i < group_count; ++i) memberships_[i].group.count_sleepers(-1);
}

bool Worker::wake_with_lock() {
  {
    const MutexLock lock(sleep_mutex_);
    if (!sleeping_.exchange(false)) return false;
    if (counted_asleep_) state_.scheduler.activity.count_awake();
  }
  woken_.notify_one();
  return true;
}

}  // namespace debrief::detail

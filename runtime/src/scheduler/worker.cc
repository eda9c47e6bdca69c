#include "scheduler/worker.h"

#include <pthread.h>
#include <unistd.h>

#include "scheduler/scheduler.h"
#include "scheduler/stack_overflow.h"
#include <debrief/profiling/meter.h>

namespace debrief::detail {
namespace {
// Among equal ranks the worker's own jobs come first, and then the newest that it posted to a group, which
// finishes one branch of a task tree before opening the next. So that a task which respawns itself starves no
// other, an occasional turn goes elsewhere; not when many tasks are suspended, as it may open another branch.
constexpr unsigned turns_per_exception = 32;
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
    inbox_.move_to(ready_);  // Those were posted earlier.
    urgent_inbox_.move_to(ready_);
    ready_.push(job);
  } else {
    (job.rank > 0 ? urgent_inbox_ : inbox_).push(job, sender.recent_jobs);
    wake();
  }
}

void Worker::join_group(const Group::Membership& membership) {
  memberships_.emplace_back(membership);
  wake_with_lock();  // The new group has not counted it as a sleeper.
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
  std::fesetenv(&self.floating_point_mode_);  // A new fiber has that of the task whose wait made it.
  for (;;) {
    Job* job = self.next_job();
    if (std::exchange(self.just_woke_, false)) {
      // It may have been woken for a group's job, and be about to run another.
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
  const bool exceptional = ++turn_ % turns_per_exception == 0 && fibers_.suspended_count() < many_suspended;
  Job* job = exceptional || is_outranked() ? next_job_among_groups(exceptional) : nullptr;
  return job != nullptr ? job : ready_.pop();
}

Job* Worker::next_admitted_job(Rank least) {
  inbox_.move_to(ready_);
  // Those that were woken before the node was crowded may be behind jobs that cannot start.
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
  return source != nullptr ? source->take(Group::SHARED) : ready_.pop();
}

bool Worker::is_outranked() const {
  const Rank own = ready_.top_rank();
  bool outranked = own < 0;
  memberships_.for_each([&](const Group::Membership& membership) { outranked |= membership.group.shared_rank() > own; });
  return outranked;
}

Job* Worker::next_job_among_groups(bool exceptional) {
  const auto toss = [this] { return random_() < std::minstd_rand::max() / 2; };

  Rank best = ready_.top_rank();
  const Group::Membership* source = nullptr;
  const std::size_t group_count = memberships_.size();
  for (std::size_t i = 0; i < group_count; ++i) {
    const Rank rank = memberships_[i].top_rank();
    if (rank > best || (exceptional && rank == best && rank != no_job && toss())) {
      best = rank;
      source = &memberships_[i];
    }
  }
  if (best < 0 || (exceptional && best == 0 && source == nullptr)) {
    for (std::size_t i = 0; i < group_count; ++i) {
      if (Job* job = memberships_[i].steal()) return job;
    }
  }
  if (source == nullptr) return nullptr;
  return source->take(!exceptional ? Group::OWN_NEWEST : toss() ? Group::OWN_OLDEST : Group::SHARED);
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
    found = found || (least == no_job ? membership.group.has_jobs() : membership.group.shared_rank() >= least);
  });
  return found;
}

bool Worker::would_take(const Group& group) const {
  return !is_held() && group.shared_rank() >= least_while_asleep_.load();
}

Worker::Rest Worker::rest() {
  const std::lock_guard lock(sleep_mutex_);
  if (!sleeping_) return spins_for_timer_.load(std::memory_order_relaxed) ? Rest::UNTIL_A_TIMER : Rest::AWAKE;
  return has_timer_ ? Rest::UNTIL_A_TIMER : Rest::UNTIL_WOKEN;
}

bool Worker::is_deferring_work() {
  const std::lock_guard lock(sleep_mutex_);
  if (!is_asleep_at_ceiling()) return false;
  bool found = has_own_jobs_;
  memberships_.for_each([&](const Group::Membership& membership) { found = found || membership.group.has_jobs(); });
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
  std::unique_lock lock(sleep_mutex_);
  const std::size_t group_count = memberships_.size();
  const Rank least = is_held() ? no_job : least_admitted_rank();
  // Announced before the last look for jobs. A poster queues first and then looks here, so one sees the
  // other.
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
    counted_asleep_ = !has_timer_ && !can_raise_ceiling;  // Either is work to come.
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
    const std::lock_guard lock(sleep_mutex_);
    if (!sleeping_.exchange(false)) return false;
    if (counted_asleep_) state_.scheduler.activity.count_awake();
  }
  woken_.notify_one();
  return true;
}

}  // namespace debrief::detail

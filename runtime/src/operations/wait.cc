#include "operations/wait.h"

#include <debrief/profiling/host/body_probe.h>
#include <debrief/profiling/host/text.h>
#include <debrief/profiling/host/threads.h>
#include <debrief/runtime/faults.h>
#include "base/profiler.h"
#include "base/thread_bans.h"
#include "events/propagation.h"
#include "operations/activation.h"

namespace debrief::detail {
namespace {

using ProfilingMeasurements::OperationEventWaits;

WaitResult result_of(bool poisoned) { return poisoned ? WaitResult::POISONED : WaitResult::TRIGGERED; }

/// A wait on a worker, which runs other jobs meanwhile. Whoever takes it off the event's list resumes it.
class WorkerWait final : public Waiter, private Suspension, private Interruptible {
 public:
  /// With no `event`, only a call of `fired` or the deadline ends the wait, and it is not recorded.
  WorkerWait(ThreadState& thread, EventId event, bool cancellable, bool holding, bool is_timed = false)
      : Suspension(holding ? before_all
                           : rank_to_resume(thread.activation != nullptr ? thread.activation->priority : 0)),
        thread_(thread),
        activation_(thread.activation),
        probe_(BodyProbe::current()),
        event_(event),
        cancellable_(cancellable),
        is_timed_(is_timed) {
    thread.worker->prepare_to_suspend();
    recorded_ = event.exists() && !holding && probe_ != nullptr && probe_->wants_waits();
    if (recorded_) interval_ = {.wait_start = Clock::now(), .wait_event = event};
  }

  /// Makes the job resume behind the unstarted jobs of its priority, and not ahead of them as usual.
  void resume_in_turn() { --rank; }

  WaitResult block(Deadline deadline) {
    Operation* operation = event_.exists() ? task() : nullptr;
    if (operation != nullptr) operation->set_blocked(this, thread_.events);
    if (probe_ != nullptr) probe_->suspend();
    if (activation_ != nullptr) activation_->note.set_blocked(true);
    thread_.activation = nullptr;
    void* const device_state = thread_.device != nullptr ? thread_.device->save_thread_state() : nullptr;
    {
      const SuspendedCounters counters;
      thread_.worker->suspend(*this, activation_ != nullptr ? activation_->priority : 0, deadline);
    }
    if (device_state != nullptr) thread_.device->restore_thread_state(device_state);
    thread_.activation = activation_;
    if (activation_ != nullptr) activation_->note.set_blocked(false);
    if (probe_ != nullptr) probe_->resume();
    if (operation != nullptr) operation->set_blocked(nullptr, thread_.events);
    if (recorded_ && probe_ != nullptr) {
      interval_.wait_end = Clock::now();
      probe_->add_wait(interval_);
    }
    return result_;
  }

  void fired(bool poisoned, Propagation& propagation) override {
    if (recorded_) interval_.wait_ready = Clock::now();
    resume(result_of(poisoned), propagation.thread());
  }

  EventId holds_up() const override { return !is_timed_ && task() != nullptr ? task()->event() : EventId(); }

 private:
  /// Null in a callback.
  Operation* task() const {
    const TaskActivation* found = TaskActivation::of(activation_);
    return found != nullptr ? &found->operation : nullptr;
  }

  EventId awaited_event() const override { return event_; }

  void time_out() override { cut_short(WaitResult::TIMED_OUT); }
  void interrupt(bool insist) override {
    if (insist || cancellable_) cut_short(WaitResult::CANCELLED);
  }

  void cut_short(WaitResult result) {
    if (is_cut_short_ || (event_.exists() && !thread_.events.remove_waiter(event_, *this))) return;
    is_cut_short_ = true;
    resume(result, thread_);
  }

  void resume(WaitResult result, SchedulerThread& sender) {
    result_ = result;
    if (!holds_worker && thread_.scheduler.blocked.is_crowded()) {
      rank = resume_first;
    } else if (!holds_worker && task() != nullptr && thread_.worker->is_overflowing()) {
      // Resume behind the processor's overflowed responses. Otherwise a task that launches and waits in a
      // loop would starve their callbacks.
      rank = rank_to_start(std::min(activation_->priority, 0));
    }
    thread_.worker->post(*this, sender);
  }

  // Constructed first, so that open regions stop being charged before the recorded wait begins.
  const SuspendedRegions regions_;
  ThreadState& thread_;
  Activation* const activation_;
  BodyProbe* const probe_;
  const EventId event_;
  const bool cancellable_;
  const bool is_timed_;
  bool recorded_ = false;
  bool is_cut_short_ = false;
  WaitResult result_ = WaitResult::TRIGGERED;
  OperationEventWaits::WaitInterval interval_;
};

ThreadState* current_worker_thread() {
  ThreadState* thread = ThreadState::current();
  return thread != nullptr && thread->worker != nullptr ? thread : nullptr;
}

/// Adds a finished wait to the recording, and returns `result`. `since` is when the wait began to block, if
/// it did.
WaitResult recorded(Host& profiler, EventId event, WaitResult result,
                    std::optional<Timestamp> since = std::nullopt) {
  if (!profiler.wants_links() || !event.exists()) return result;
  const CallbackActivation* callback = CallbackActivation::of(Activation::current());
  const Operation* operation = current_operation();
  const EventId task = operation != nullptr ? operation->public_event() : EventId();
  const bool has_fired = result == WaitResult::TRIGGERED || result == WaitResult::POISONED;
  const std::pair what(callback != nullptr ? EventId{callback->call} : task, has_fired ? event : EventId());
  // Skip a repeat of a wait that did not block, since a future may be read in a tight loop.
  static constinit thread_local std::pair<EventId, EventId> last;
  if (std::exchange(last, what) == what && !since) return result;
  const Timestamp now = Clock::now();
  link_own_action(profiler,
                  {.kind = EventLink::WAIT, .after = what.second, .time = now, .since = since.value_or(now)});
  return result;
}

}  // namespace

/// A wait on a thread that is not a worker.
class Waits::ThreadWait final : public Waiter {
 public:
  ThreadWait(Waits& waits, EventId event) : waits_(waits), event_(event) { ++waits_.outside_waiters_; }
  ~ThreadWait() { --waits_.outside_waiters_; }

  /// `what` describes the wait to the watchdog, if it has no event.
  WaitResult block(Deadline deadline, std::string what = {}) {
    for (Backoff backoff(waits_.activity_); !told_.load() && !has_passed(deadline) && backoff.pause();) {
    }
    std::optional<BlockedThreads::Wait> watched;
    if (!deadline && !told_.load()) watched.emplace(waits_.blocked_threads_, std::move(what), event_);
    // Lock even if `told_` is set, since the thread in `fired` may still be using this object.
    MutexLock lock(mutex_);
    const auto is_told = [this] { return told_.load(); };
    if (!wait_until(changed_, lock, deadline, is_told)) {
      if (!event_.exists() || waits_.events_.remove_waiter(event_, *this)) return WaitResult::TIMED_OUT;
      changed_.wait(lock, is_told);
    }
    return result_of(poisoned_);
  }

  void fired(bool poisoned, Propagation& /*propagation*/) override {
    const MutexLock lock(mutex_);
    poisoned_ = poisoned;
    told_ = true;
    changed_.notify_one();
  }

 private:
  Waits& waits_;
  const EventId event_;
  Mutex mutex_;
  std::condition_variable changed_;
  std::atomic<bool> told_{false};
  bool poisoned_ DEBRIEF_GUARDED_BY(mutex_) = false;
};

WaitResult Waits::wait_for_pending(EventId event, Deadline deadline, bool cancellable, bool holding) {
  if (has_passed(deadline)) return WaitResult::TIMED_OUT;
  const auto block = [&](auto&& wait) {
    const Timestamp since = link_time(profiler_);
    if (events_.add_waiter(event, wait)) return recorded(profiler_, event, wait.block(deadline), since);
    return recorded(profiler_, event, result_of(events_.state(event) == EventState::POISONED));
  };
  ThreadState* thread = current_worker_thread();
  if (thread == nullptr) return block(ThreadWait(*this, event));

  if (const Operation* operation = current_operation();
      operation != nullptr && operation->public_event() == event) {
    throw UsageError("a task cannot wait for its own finish event");
  }
  if (WaitBan::is_in_force()) throw UsageError("a reduction's operator cannot wait for an event");
  if (cancellable) thread->scheduler.blocked.check_room();
  return block(WorkerWait(*thread, event, cancellable, holding, deadline.has_value()));
}

WaitResult Waits::wait(EventId event, Deadline deadline, WaitMode mode) {
  const Operation* operation = current_operation();
  const auto is_cancellable = [&] {
    return mode != WaitMode::UNCANCELLABLE && std::uncaught_exceptions() == 0;
  };
  const auto must_unwind = [&] {
    return operation != nullptr && operation->is_interrupted() && is_cancellable();
  };
  const EventState state = events_.state(event);
  if (must_unwind()) return WaitResult::CANCELLED;
  if (state != EventState::PENDING)
    return recorded(profiler_, event, result_of(state == EventState::POISONED));
  const WaitResult result = wait_for_pending(event, deadline, is_cancellable(), mode == WaitMode::HOLDING);
  return must_unwind() ? WaitResult::CANCELLED : result;
}

void Waits::wait_or_throw(EventId event) {
  const WaitResult result = wait(event, std::nullopt);
  if (result == WaitResult::TRIGGERED || std::uncaught_exceptions() != 0) return;
  if (result == WaitResult::POISONED) throw PoisonedEventError(event);
  throw CancelledError(current_operation()->cancellation_reason());
}

void pause_worker(Duration time, WaitMode mode) {
  WorkerWait wait(*ThreadState::current(), {}, false, mode == WaitMode::HOLDING);
  if (mode != WaitMode::HOLDING) wait.resume_in_turn();
  std::atomic<int>& pauses = ThreadState::current()->worker->polling_jobs;
  ++pauses;
  wait.block(deadline_after(time));
  --pauses;
}

void Waits::wait_until_told(const std::function<bool(Waiter&)>& subscribe,
                            const std::function<std::string()>& describe) {
  if (ThreadState* thread = current_worker_thread()) {
    if (WorkerWait wait(*thread, {}, false, false); subscribe(wait)) wait.block(std::nullopt);
    return;
  }
  ThreadWait wait(*this, {});
  if (!subscribe(wait) || wait.block(deadline_after(patience_)) != WaitResult::TIMED_OUT) return;
  warn(describe());
  wait.block(std::nullopt, describe());
}

}  // namespace debrief::detail

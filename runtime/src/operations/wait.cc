#include "operations/wait.h"

#include <debrief/profiling/detail/body_probe.h>
#include <fmt/format.h>

#include "events/propagation.h"
#include "operations/activation.h"

namespace debrief::detail {
namespace {

using ProfilingMeasurements::OperationEventWaits;

WaitResult result_of(bool poisoned) { return poisoned ? WaitResult::POISONED : WaitResult::TRIGGERED; }

/// A wait on a thread that is not a worker.
class ThreadWait final : public Waiter {
 public:
  ThreadWait(Node& node, EventId event) : node_(node), event_(event) { ++node_.outside_waiters; }
  ~ThreadWait() { --node_.outside_waiters; }

  /// `what` is for the watchdog, if there is no event to speak of.
  WaitResult block(Deadline deadline, std::string what = {}) {
    for (Backoff backoff(node_.activity); !told_.load() && !has_passed(deadline) && backoff.pause();) {
    }
    std::optional<Watchdog::Wait> watched;
    if (!deadline && !told_.load()) watched.emplace(node_.watchdog, std::move(what), event_);
    std::unique_lock lock(mutex_);  // Even if told already, as the teller may still be using this object.
    const auto is_told = [this] { return told_.load(); };
    if (!wait_until(changed_, lock, deadline, is_told)) {
      if (!event_.exists() || node_.events.remove_waiter(event_, *this)) return WaitResult::TIMED_OUT;
      changed_.wait(lock, is_told);
    }
    return result_of(poisoned_);
  }

  void fired(bool poisoned, Propagation& /*propagation*/) override {
    const std::lock_guard lock(mutex_);
    poisoned_ = poisoned;
    told_ = true;
    changed_.notify_one();
  }

 private:
  Node& node_;
  const EventId event_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<bool> told_{false};
  bool poisoned_ = false;
};

/// A wait on a worker, which runs other jobs meanwhile. Whoever takes it off the event's list resumes it.
class WorkerWait final : public Waiter, private Suspension, private Interruptible {
 public:
  /// With no `event`, it ends only by being told or by its deadline, and is not recorded.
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

  /// Behind the jobs of its priority that have not started, and not before them.
  void resume_in_turn() { --rank; }

  WaitResult block(Deadline deadline) {
    Operation* operation = activation_ != nullptr && event_.exists() ? activation_->operation : nullptr;
    if (operation != nullptr) operation->set_blocked(this, event_);
    if (probe_ != nullptr) probe_->suspend();
    thread_.activation = nullptr;
    {
      const SuspendedLaps laps;
      thread_.worker->suspend(*this, activation_ != nullptr ? activation_->priority : 0, deadline);
    }
    thread_.activation = activation_;
    if (probe_ != nullptr) probe_->resume();
    if (operation != nullptr) operation->set_blocked(nullptr, {});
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

  EventId holds_up() const override {
    return !is_timed_ && is_of_task() ? activation_->operation->event() : EventId();
  }

 private:
  bool is_of_task() const { return activation_ != nullptr && activation_->operation != nullptr; }

  void time_out() override { cut_short(WaitResult::TIMED_OUT); }
  void interrupt(bool insist) override {
    if (insist || cancellable_) cut_short(WaitResult::CANCELLED);
  }

  void cut_short(WaitResult result) {
    if (is_cut_short_ || (event_.exists() && !thread_.node.events.remove_waiter(event_, *this))) return;
    is_cut_short_ = true;
    resume(result, thread_);
  }

  void resume(WaitResult result, ThreadState& sender) {
    result_ = result;
    if (!holds_worker && thread_.node.blocked.is_crowded()) {
      rank = resume_first;
    } else if (!holds_worker && is_of_task() && thread_.worker->is_overflowing()) {
      // Behind its processor's callbacks. A task that launches and waits in turn would otherwise starve them.
      rank = rank_to_start(std::min(activation_->priority, 0));
    }
    thread_.worker->post(*this, sender);
  }

  const SuspendedRegions regions_;  // Made first, so that no region reaches into the recorded wait.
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
  ThreadState* thread = ThreadState::current;
  return thread != nullptr && thread->worker != nullptr ? thread : nullptr;
}

/// Tells a recording of a wait that has ended, having blocked `since` then or not at all. Returns `result`.
WaitResult recorded(EventId event, WaitResult result, std::optional<Timestamp> since = std::nullopt) {
  if (!Recording::wants_links() || !event.exists()) return result;
  const Operation* operation = current_operation();
  if (operation == nullptr && current_worker_thread() != nullptr) return result;  // A callback.
  const bool has_fired = result == WaitResult::TRIGGERED || result == WaitResult::POISONED;
  const std::pair what(operation != nullptr ? operation->public_event() : EventId(),
                       has_fired ? event : EventId());
  static constinit thread_local std::pair<EventId, EventId> last;  // A future may be read in a tight loop.
  if (std::exchange(last, what) == what && !since) return result;
  const Timestamp now = Clock::now();
  Recording::link({EventLink::WAIT, {}, what.second, what.first, now, since.value_or(now)});
  return result;
}

WaitResult wait_for_pending(EventId event, Deadline deadline, bool cancellable, bool holding) {
  Node& node = Node::get();
  if (has_passed(deadline)) return WaitResult::TIMED_OUT;
  const auto block = [&](auto&& wait) {
    const Timestamp since = Recording::stamp();
    if (node.events.add_waiter(event, wait)) return recorded(event, wait.block(deadline), since);
    return recorded(event, result_of(node.events.state(event) == EventState::POISONED));
  };
  ThreadState* thread = current_worker_thread();
  if (thread == nullptr) return block(ThreadWait(node, event));

  if (const Operation* operation = current_operation();
      operation != nullptr && operation->public_event() == event) {
    throw UsageError("a task cannot wait for its own finish event");
  }
  if (Reductions::Exclusion::is_in_force())
    throw UsageError("a reduction's operator cannot wait for an event");
  if (cancellable) node.blocked.check_room();
  return block(WorkerWait(*thread, event, cancellable, holding, deadline.has_value()));
}

}  // namespace

EventState known_state(EventId event) {
  return event.exists() ? Node::get().events.state(event) : EventState::TRIGGERED;
}

WaitResult wait_for_event(EventId event, Deadline deadline, WaitMode mode) {
  const Operation* operation = current_operation();
  const auto is_cancellable = [&] {
    return mode != WaitMode::UNCANCELLABLE && std::uncaught_exceptions() == 0;
  };
  const auto must_unwind = [&] {
    return operation != nullptr && operation->is_interrupted() && is_cancellable();
  };
  // With no time to wait for news, the event's node is asked.
  const EventState state = has_passed(deadline) ? Event(event).state() : known_state(event);
  if (must_unwind()) return WaitResult::CANCELLED;
  if (state != EventState::PENDING) return recorded(event, result_of(state == EventState::POISONED));
  const WaitResult result = wait_for_pending(event, deadline, is_cancellable(), mode == WaitMode::HOLDING);
  return must_unwind() ? WaitResult::CANCELLED : result;
}

void pause_worker(Duration time, WaitMode mode) {
  WorkerWait wait(*ThreadState::current, {}, false, mode == WaitMode::HOLDING);
  if (mode != WaitMode::HOLDING) wait.resume_in_turn();
  std::atomic<int>& pauses = ThreadState::current->node.polling_tasks;
  ++pauses;
  wait.block(deadline_after(time));
  --pauses;
}

void wait_until_told(const std::function<bool(Waiter&)>& subscribe,
                     const std::function<std::string()>& describe) {
  if (ThreadState* thread = current_worker_thread()) {
    if (WorkerWait wait(*thread, {}, false, false); subscribe(wait)) wait.block(std::nullopt);
    return;
  }
  Node& node = Node::get();
  ThreadWait wait(node, {});
  if (!subscribe(wait) || wait.block(deadline_after(node.config.budget_patience)) != WaitResult::TIMED_OUT)
    return;
  warn(describe());
  wait.block(std::nullopt, describe());
}

}  // namespace debrief::detail

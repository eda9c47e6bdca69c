// What the running task or callback is, and the state that a task has only while it runs.
#pragma once

#include <memory>
#include "base/profiler.h"
#include "operations/device_work.h"
#include "operations/operation.h"
#include "operations/operation_run.h"
#include "operations/thread_state.h"

namespace debrief::detail {

/// The `Activation` of a running task.
struct TaskActivation final : Activation {
  TaskActivation(ThreadState& owner, int its_priority, Operation& task)
      : Activation(owner, TASK, its_priority, task.name()), operation(task) {}

  /// Null unless `activation` is a task's.
  static TaskActivation* of(Activation* activation) {
    return activation != nullptr && activation->kind == TASK ? static_cast<TaskActivation*>(activation)
                                                             : nullptr;
  }
  static TaskActivation* current() { return of(Activation::current()); }

  Operation& operation;
  bool has_started_early = false;  ///< See `Lookahead`.
  bool has_body_ended = false;
  std::unique_ptr<DeviceWork> device_work;    ///< Set on a GPU processor.
  std::optional<std::size_t> argument_bytes;  ///< Set for a registered task, if the meter runs.
  std::vector<Event> asynchronous_work;
  std::vector<std::uintptr_t> throw_site;  ///< The return addresses at the throw that left the body.
};

/// The task that the calling thread is running, or null.
inline Operation* current_operation() {
  const TaskActivation* task = TaskActivation::current();
  return task != nullptr ? &task->operation : nullptr;
}

/// The finish event of the task that `thread` is running, or none.
inline EventId current_task(const SchedulerThread& thread) {
  const TaskActivation* task = TaskActivation::of(thread.activation);
  return task != nullptr ? task->operation.public_event() : EventId();
}

/// Waits, if need be, for the precondition of an operation that has started early. Returns whether it
/// triggered.
inline bool await_precondition(ThreadState& thread, const Operation& operation) {
  const EventId event = operation.precondition();
  if (thread.events.state(event) == EventState::PENDING)
    thread.operations.waits.wait(event, std::nullopt, WaitMode::UNCANCELLABLE);
  return thread.events.state(event) == EventState::TRIGGERED;
}

/// The task whose body the thread is running, if it has started early and its precondition has not triggered.
const Operation* task_ahead_of_precondition(const ThreadState& thread);
/// Has such a task wait for its precondition. Call it before the task can observe that it is early.
void catch_up_with_precondition();
/// Returns an event that follows `after`, and the precondition of such a task. What the task launches,
/// triggers or destroys takes this as its precondition, so that nothing else can observe that it is early.
Event after_own_precondition(ThreadState& thread, Event after);

/// Records a link for something that the calling thread has done, and names the task, the callback or the
/// outside thread that did it.
void link_own_action(Host& profiler, EventLink link);

/// Tells a recording who launched an operation, unless its creator says that. `time` may be invalid.
inline void link_launch(EventId launched, Timestamp time, const ThreadState& thread) {
  if (!thread.profiler.wants_links() || TaskActivation::of(thread.activation) != nullptr) return;
  link_own_action(thread.profiler,
                  {.kind = thread.activation != nullptr ? EventLink::CALLBACK : EventLink::THREAD_LAUNCH,
                   .event = launched,
                   .time = time != INVALID_TIMESTAMP ? time : Clock::now()});
}

}  // namespace debrief::detail

// What the running task or callback is, and the state that a task has only while it runs.
#pragma once

#include <memory>
#include "base/profiler.h"
#include "operations/device_work.h"
#include "operations/operation.h"
#include "operations/thread_state.h"

namespace debrief::detail {

/// The `Activation` of a running task.
struct TaskActivation final : Activation {
  TaskActivation(ThreadState& owner, int its_priority, Operation& task,
                 ProfilingMeasurementCollection& its_collection)
      : Activation(owner, TASK, its_priority, task.name()), operation(task), collection(its_collection) {}

  /// Null unless `activation` is a task's.
  static TaskActivation* of(Activation* activation) {
    return activation != nullptr && activation->kind == TASK ? static_cast<TaskActivation*>(activation)
                                                             : nullptr;
  }
  static TaskActivation* current() { return of(Activation::current()); }

  Operation& operation;
  ProfilingMeasurementCollection& collection;
  bool has_body_ended = false;
  std::unique_ptr<DeviceWork> device_work;    ///< Made when the body first uses its GPU.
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

#include "operations/activation.h"

#include "events/join.h"

namespace debrief::detail {

const Operation* task_ahead_of_precondition(const ThreadState& thread) {
  const TaskActivation* task = TaskActivation::of(thread.activation);
  const bool is_ahead = task != nullptr && task->has_started_early &&
                        thread.events.state(task->operation.precondition()) != EventState::TRIGGERED;
  return is_ahead ? &task->operation : nullptr;
}

void catch_up_with_precondition() {
  ThreadState* thread = ThreadState::current();
  if (const Operation* task = thread != nullptr ? task_ahead_of_precondition(*thread) : nullptr)
    await_precondition(*thread, *task);
}

Event after_own_precondition(ThreadState& thread, Event after) {
  const Operation* task = task_ahead_of_precondition(thread);
  if (task == nullptr) return after;
  if (!after.exists()) return task->precondition();
  return merge_events(thread, std::array{after, Event(task->precondition())}, Join::PASS_ON);
}

void link_own_action(Host& profiler, EventLink link) {
  if (!profiler.wants_links()) return;
  if (current_thread == nullptr || current_thread->worker == nullptr) return profiler.link_from_thread(link);
  if (const CallbackActivation* callback = CallbackActivation::of(current_thread->activation)) {
    if (link.kind == EventLink::WAIT) link.kind = EventLink::CALLBACK_WAIT;
    link.task = callback->subject;
    link.callback = callback->call;
  } else {
    link.task = current_task(*current_thread);
    // The runtime's own jobs wait too, and are no outside thread.
    if (!link.task.exists() && (link.kind == EventLink::WAIT || link.kind == EventLink::THREAD_LAUNCH))
      return;
  }
  profiler.link(link);
}

}  // namespace debrief::detail

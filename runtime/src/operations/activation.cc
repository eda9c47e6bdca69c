#include "operations/activation.h"

namespace debrief::detail {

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

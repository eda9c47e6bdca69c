// What a running task can ask and say about itself. For its own figures, see <debrief/profiling/this_task.h>.
#pragma once

#include <debrief/runtime/event.h>

#pragma GCC visibility push(default)

namespace debrief::this_task {

/// The event that the task's launch returned; none outside a task.
Event finish_event();

/// Whether the task has been cancelled. It then ends as cancelled even if its body returns normally.
bool cancellation_requested();

/// Ends the task with this code and these details in its status, by throwing `ApplicationFault`.
[[noreturn]] void report_fault(int error_code, ByteSpan details);
[[noreturn]] inline void report_fault(int error_code, std::string_view details = {}) {
  report_fault(error_code, detail::bytes_of(details));
}

/// Makes `work` part of the task: once its body has returned, the task completes when `work` has fired, with
/// errors if that is poisoned. Throws `UsageError` outside a task.
void complete_after(Event work);

}  // namespace debrief::this_task

#pragma GCC visibility pop

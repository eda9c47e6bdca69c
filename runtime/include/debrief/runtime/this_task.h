/// @file
/// What a running task can ask and report about itself. For its measurements, see
/// `debrief/profiling/this_task.h`.
///
///     runtime.cpus().spawn("iterate", [] {
///       while (!this_task::cancellation_requested()) {
///         if (has_diverged()) this_task::report_fault(1, "diverged");
///       }
///     });
#pragma once

#include <debrief/runtime/event.h>

#pragma GCC visibility push(default)

namespace debrief::this_task {

/// Returns the event that the calling task's launch returned. Outside a task, `exists()` of the result is
/// false.
Event finish_event();

/// Returns whether the calling task has been cancelled. If so, it ends as cancelled even if its body returns
/// normally.
bool cancellation_requested();

/// Ends the calling task by throwing `ApplicationFault`. The code and the details go into its
/// `OperationStatus`.
[[noreturn]] void report_fault(int error_code, ByteSpan details);
[[noreturn]] inline void report_fault(int error_code, std::string_view details = {}) {
  report_fault(error_code, detail::bytes_of(details));
}

/// Delays the calling task's completion until its body has returned and `work` has fired. If `work` is
/// poisoned, the task completes with errors. Throws `UsageError` outside a task.
void complete_after(Event work);

}  // namespace debrief::this_task

#pragma GCC visibility pop

// Waiting for a node's work to end, and ending it.
#pragma once

#include <debrief/runtime/runtime.h>

namespace debrief::detail {

/// Throws `UsageError` in a task or a callback.
void refuse_inside_runtime(std::string_view call);

/// What is unfinished on this node.
DrainReport report_unfinished(Node& node);

/// Each has the contract of the `Runtime` member of the same name.
DrainReport drain(Node& node, std::optional<Duration> timeout);
int shutdown(Node& node, const ShutdownOptions& options, bool is_unwinding = false);

}  // namespace debrief::detail

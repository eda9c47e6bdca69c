// Waiting for a node's work to end, and ending it.
#pragma once

#include <debrief/runtime/runtime.h>

namespace debrief::detail {

/// Throws `UsageError` in a task or a callback.
void refuse_inside_runtime(std::string_view call);

/// Has the contract of `Runtime::drain_for`, or with no time-out that of `Runtime::drain`.
DrainReport drain(Node& node, std::optional<Duration> timeout);

}  // namespace debrief::detail

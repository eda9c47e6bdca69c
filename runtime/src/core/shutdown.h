// Waiting for a node's work to end, and ending it.
#pragma once

#include <debrief/runtime/runtime.h>

namespace debrief::detail {

/// Each has the contract of the `Runtime` member of the same name.
DrainReport drain(Node& node, std::optional<Duration> timeout);
int shutdown(Node& node, const ShutdownOptions& options);

}  // namespace debrief::detail

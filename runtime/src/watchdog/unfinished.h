// Describes a node's unfinished work, for the watchdog's and a drain's reports.
#pragma once

#include <debrief/runtime/runtime.h>

#include "watchdog/watched_parts.h"

namespace debrief::detail {

/// Sentences about the first few operations and callbacks that are unfinished on this node.
std::vector<std::string> describe_unfinished(const WatchedParts& parts);
/// What is unfinished on this node, with what it is waiting for.
DrainReport report_unfinished(const WatchedParts& parts);

}  // namespace debrief::detail

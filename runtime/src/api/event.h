#pragma once

#include <debrief/runtime/event.h>

#include "base/deadline.h"
#include "operations/wait.h"

namespace debrief::detail {

/// Implements the waits of `Event`, for an event of any node.
WaitResult wait_for_event(Event event, Deadline deadline, WaitMode mode = WaitMode::PLAIN);

}  // namespace debrief::detail

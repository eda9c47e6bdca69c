#pragma once

#include <debrief/profiling/host/spill_queue.h>

namespace debrief::detail {
using hosting::SpillQueue;
}  // namespace debrief::detail

#pragma once

#include <debrief/profiling/host/responses.h>

namespace debrief::detail {
using hosting::with_backtrace;
}  // namespace debrief::detail

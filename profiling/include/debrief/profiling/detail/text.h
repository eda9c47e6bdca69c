#pragma once

#include <debrief/profiling/host/text.h>

namespace debrief::detail {
using hosting::clip_name;
using hosting::describe_current_exception;
using hosting::in_quotes;
using hosting::kept_name;
using hosting::printed;
using hosting::warn;
using hosting::with_hash;
}  // namespace debrief::detail

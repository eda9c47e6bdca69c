#pragma once

#include <debrief/profiling/host/job_clock.h>

namespace debrief::detail {
using hosting::ClockEstimate;
using hosting::JobClock;
}  // namespace debrief::detail

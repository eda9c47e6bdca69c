#pragma once

#include <debrief/profiling/detail/region_host.h>
#include <debrief/profiling/host/body_probe.h>
#include <debrief/profiling/host/threads.h>

namespace debrief::detail {
using hosting::BodyProbe;
using SuspendedLaps = hosting::SuspendedCounters;
}  // namespace debrief::detail

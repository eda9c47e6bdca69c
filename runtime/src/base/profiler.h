// The runtime is a host of the profiler, and uses only its public interface for hosts.
#pragma once

#include <debrief/profiling/host/host.h>

namespace debrief::detail {

using namespace hosting;

/// The time for a link, without reading the clock if the link will not be recorded.
inline Timestamp link_time(const Host& profiler) { return profiler.wants_links() ? Clock::now() : 0; }

}  // namespace debrief::detail

#pragma once

#include <debrief/profiling/clock.h>

#include <atomic>

namespace debrief::detail {

/// Set for good when the process first joins a job of several nodes.
inline constinit std::atomic<bool> is_clock_corrected{false};

/// `Clock::now` from then on.
Timestamp corrected_time();
/// How far that is ahead of the process's own time.
Duration clock_correction();

}  // namespace debrief::detail

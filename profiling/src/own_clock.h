#pragma once

#include <debrief/profiling/clock.h>

#include <atomic>

namespace debrief::detail {

/// Set for good when the process first joins a job of several nodes.
inline constinit std::atomic<bool> is_clock_corrected{false};

/// The process's own time, for durations on one thread: it may be read ahead of the instructions before it.
Timestamp quick_own_time();

/// What `Clock::now` returns once `is_clock_corrected` is set.
Timestamp corrected_time();
/// How far the corrected time is ahead of the process's own time.
Duration clock_correction();

Duration thread_cpu_time();

}  // namespace debrief::detail

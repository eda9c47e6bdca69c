// Optional deadlines, and waiting on a condition variable with one.
#pragma once

#include <debrief/profiling/clock.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>

namespace debrief::detail {

/// When to give up waiting, if ever.
using Deadline = std::optional<std::chrono::steady_clock::time_point>;

inline Deadline deadline_after(std::optional<Duration> timeout) {
  // A longer time-out could overflow the time point, so it counts as no deadline.
  constexpr Duration century = std::chrono::hours(24 * 365 * 100);
  if (!timeout || *timeout > century) return std::nullopt;
  return std::chrono::steady_clock::now() + std::max(*timeout, Duration::zero());
}

inline bool has_passed(Deadline deadline) {
  return deadline && *deadline <= std::chrono::steady_clock::now();
}

/// Waits until `done()` is true or the deadline passes. Returns the last value of `done()`.
template <class Predicate>
bool wait_until(std::condition_variable& changed, std::unique_lock<std::mutex>& lock, Deadline deadline,
                Predicate done) {
  if (deadline) return changed.wait_until(lock, *deadline, done);
  changed.wait(lock, done);
  return true;
}

}  // namespace debrief::detail

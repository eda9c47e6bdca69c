// The library's one way to start a thread.
#pragma once

#include <future>

namespace debrief::analysis {

/// Runs a copy of `job` on a new thread; or, if the system has none to give, when its result is asked for.
/// Destroying the future waits for the thread, so none outlives the call that started it.
template <class Job>
auto in_background(const Job& job) {
  return std::async(std::launch::async | std::launch::deferred, job);
}

}  // namespace debrief::analysis

// The way from the threads' regions to the one recorder that takes them.
#pragma once

#include <debrief/profiling/counter_events.h>
#include <debrief/profiling/detail/regions.h>
#include <debrief/profiling/recording.h>

namespace debrief::detail {

/// The PAPI events to count in each region, with the names of their paths.
using RegionCounters = std::vector<std::pair<const CounterEvent*, const RegionName*>>;

/// Passes the events of every thread to `sink`, from its construction to its destruction, unless another is
/// doing so already. The destructor first sends what the calling thread has open, up to then.
class RegionTrace {
 public:
  RegionTrace(std::function<void(const RegionEvent&)> sink, std::string_view counter_events);
  RegionTrace(const RegionTrace&) = delete;
  RegionTrace& operator=(const RegionTrace&) = delete;
  ~RegionTrace();

  static bool is_on() { return current_.load(std::memory_order_relaxed) != nullptr; }
  /// Null if there are none. The list is never destroyed.
  static const RegionCounters* counters() { return counters_.load(std::memory_order_acquire); }
  /// The caller holds its tree's lock, which is what the destructor waits for.
  static void send(const RegionEvent& event);
  /// Sends no more. In a forked child the sink is its parent's, and may be locked for good.
  static void stop() {
    counters_ = nullptr;
    current_ = nullptr;
  }

 private:
  static inline constinit std::atomic<const RegionTrace*> current_{nullptr};
  static inline constinit std::atomic<const RegionCounters*> counters_{nullptr};

  const std::function<void(const RegionEvent&)> sink_;
};

}  // namespace debrief::detail

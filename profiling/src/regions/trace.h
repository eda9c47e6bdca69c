// The way from the threads' regions to the recorders that take them.
#pragma once

#include <debrief/profiling/counter_events.h>
#include <debrief/profiling/detail/regions.h>
#include <debrief/profiling/recording.h>

namespace debrief::detail {

/// The PAPI events to count in each region, with the names of their paths.
using RegionCounters = std::vector<std::pair<const CounterEvent*, const RegionName*>>;

/// Passes the events of every thread to `sink`, from its construction to its end. A process has two traces at
/// most: the implicit recording's, and that of the first recorder to ask. Any further one gets nothing.
class RegionTrace {
 public:
  enum Role {
    IMPLICIT,
    BESIDE_IMPLICIT,    ///< It goes to a file of its own, so both get each event.
    REPLACES_IMPLICIT,  ///< It goes to the same file, so the implicit one gets nothing meanwhile.
  };

  RegionTrace(std::function<void(const RegionEvent&)> sink, std::string_view counter_events, Role role);
  RegionTrace(const RegionTrace&) = delete;
  RegionTrace& operator=(const RegionTrace&) = delete;
  ~RegionTrace() { end(); }

  /// Sends the calls that this thread has open, up to now, and returns when the sink is no longer in use.
  void end();

  static bool is_on() { return active_.load(std::memory_order_relaxed) != 0; }
  /// Null if there are none. The list is never destroyed.
  static const RegionCounters* counters() { return is_on() ? active_counters() : nullptr; }
  /// The caller holds its tree's lock, which is what `end` waits for. A host's own messages are no reason to
  /// record implicitly, so `is_from_host` keeps the event from that trace.
  static void send(const RegionEvent& event, bool is_from_host = false);

  /// Counts faults of regions, or calls that a trace lacks though their threads have them.
  static void count_faults(std::uint64_t RegionFaults::*kind, std::uint64_t count = 1);
  /// Over all threads, since the process began.
  static RegionFaults all_faults();
  /// Those of them that came while the implicit trace was getting the events.
  static RegionFaults implicit_faults();

  static void stop_implicit();
  /// For a forked child, where the sinks are its parent's, and may be locked for good.
  static void stop_all();

 private:
  static const RegionCounters* active_counters();
  static void deactivate(Role role);

  static inline constinit std::atomic<int> active_{0};  // The number of traces that are on.

  const std::function<void(const RegionEvent&)> sink_;
  const Role role_;
};

}  // namespace debrief::detail

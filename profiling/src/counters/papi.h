// All that Debrief needs of PAPI. A build has either papi.cc or no_papi.cc. Thread-safe.
#pragma once

#include <debrief/profiling/counter_events.h>

#include <optional>
#include <span>
#include <vector>

#include "counters/coverage.h"

namespace debrief::detail {

struct KnownEvent : CounterEvent {
  int code = 0;  ///< PAPI's, if it can be counted.
};

/// Fills in all that PAPI knows of exactly this name, and whether it can be counted by itself.
KnownEvent try_event(const std::string& name);
/// Empty if PAPI has none.
std::string event_name(int code);
/// For a thread that has used an `EventSet` and is ending.
void leave_papi();

/// Events that count for the thread that made the set, which alone may use it.
class EventSet {
 public:
  explicit EventSet(bool is_multiplexed);
  EventSet(const EventSet&) = delete;
  EventSet& operator=(const EventSet&) = delete;
  ~EventSet();  // NOLINT(performance-trivially-destructible): only so without PAPI.

  /// `add` and `start` return `EXACT` or `ESTIMATE` if they succeed. The event is one that `try_event` could
  /// count.
  CountStatus add(int code);
  CountStatus start();
  /// Puts the counts since the start into `counts`, in order of adding, which has room for one more. Returns
  /// `FAILED`, `PARTLY_COUNTED` if they have missed some of the thread's time since the last read, or
  /// `EXACT`.
  CountStatus read(std::span<long long> counts);
  /// For a forked child, whose descriptors are its parent's: it must neither read the set nor stop it.
  void forget_inherited() {
    handle_ = -1;
    descriptors_ = 0;
  }

 private:
  /// The caller of the next two holds PAPI's lock.
  CountStatus add_event(int code);
  CountStatus watch_coverage();

  int handle_ = -1;
  CountStatus status_ = CountStatus::BUILT_WITHOUT_PAPI;
  std::vector<int> codes_;
  std::size_t descriptors_ = 0;
  std::optional<CountCoverage> coverage_;  // Only where the cores are of several kinds.
  std::size_t clock_position_ = 0;         // Of the task clock that it compares with.
};

}  // namespace debrief::detail

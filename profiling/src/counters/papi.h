// All that Debrief needs of PAPI. A build has either papi.cc or no_papi.cc. Thread-safe.
#pragma once

#include <debrief/profiling/counter_events.h>

#include <span>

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

  /// These two return `EXACT` or `ESTIMATE` if they succeed. The event is one that `try_event` could count.
  CountStatus add(int code);
  CountStatus start();
  /// The counts since the start, in order of adding.
  bool read(std::span<long long> counts) const;

 private:
  int handle_ = -1;
  CountStatus status_ = CountStatus::BUILT_WITHOUT_PAPI;
};

}  // namespace debrief::detail

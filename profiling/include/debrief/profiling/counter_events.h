/// @file
/// What this machine can count. Any thread may call these; the first call starts PAPI.
#pragma once

#include <debrief/profiling/measurements/counters.h>

#pragma GCC visibility push(default)

namespace debrief {

/// One of PAPI's events. The label, description and unit are PAPI's, and may be empty.
struct CounterEvent {
  std::string name{};
  std::string counted_as{};  ///< The name again, or Linux's generic event where that stands in for a preset.
  std::string label{};       ///< One word, for a column's heading.
  std::string description{};
  std::string unit{};
  CountStatus status = CountStatus::NOT_MEASURED;  ///< `EXACT` if it can be counted, and otherwise why not.
};

/// Looks up a preset or a native event, and tries it out. The result lasts as long as the process. A name
/// past `limits::event_name_length` is clipped. Without room for the name, the result has the status
/// `DROPPED`.
const CounterEvent& find_counter_event(std::string_view name);
/// The events behind the fields of one of the seven counter measurements, in order. None for any other id.
std::vector<CounterEvent> counter_events_of(ProfilingMeasurementID id);

/// What to do when a thread needs more events at once than the processor has counters.
enum class Multiplexing {
  WHEN_NEEDED,  ///< Let them take turns, and mark the counts as estimates. This is the default.
  NEVER,        ///< Count those that came first exactly, and report the others as too many.
  ALWAYS,       ///< Take turns even if all would fit, wherever PAPI can.
};

/// Applies to each thread from the next time that it starts counting.
void set_multiplexing(Multiplexing policy);

}  // namespace debrief

#pragma GCC visibility pop

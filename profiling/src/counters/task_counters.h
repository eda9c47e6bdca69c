// From a task's requests to its counters, and from those to its measurements.
#pragma once

#include <debrief/profiling/collection.h>
#include <debrief/profiling/detail/counter.h>

namespace debrief::detail {

/// One counter for each field that is wanted, and then one for each event that a request names. Their events
/// are in the calling thread's set on return, so that setting it up is no part of the task's time.
std::vector<Counter> wanted_counters(const ProfilingMeasurementCollection& collection);
/// Adds the measurements, or why they are absent, without sending.
void add_counts(std::span<const Counter> counters, ProfilingMeasurementCollection& collection);

}  // namespace debrief::detail

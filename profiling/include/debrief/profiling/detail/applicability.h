#pragma once

#include <debrief/profiling/collection.h>

#pragma GCC visibility push(default)

namespace debrief::detail {

/// Why an operation lacks a measurement that is not of its kind or its outcome.
Explanation explain_inapplicable(ProfilingMeasurementID id);
bool is_only_for_tasks(ProfilingMeasurementID id);

}  // namespace debrief::detail

#pragma GCC visibility pop

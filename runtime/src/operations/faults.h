// From exceptions to statuses and backtraces.
#pragma once

#include <debrief/profiling/measurements/operation.h>
#include <debrief/runtime/detail/closure.h>

namespace debrief::detail {

/// Calls the current task's `body`. If that throws, returns the task's status, and its `Activation` has the
/// place of the throw if that is wanted and can be known.
std::optional<ProfilingMeasurements::OperationStatus> call_catching(Closure& body);

}  // namespace debrief::detail

// From exceptions to statuses and backtraces.
#pragma once

#include <debrief/profiling/measurements/operation.h>
#include <debrief/runtime/detail/closure.h>

namespace debrief::detail {

/// Calls the current task's `body`. If that throws, returns the status for the exception. The stack at the
/// throw is then in `TaskActivation::throw_site`, if a request wants it and it could be captured.
std::optional<ProfilingMeasurements::OperationStatus> call_catching(Closure& body);

}  // namespace debrief::detail

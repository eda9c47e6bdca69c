#pragma once

#include <debrief/profiling/host/operation_record.h>

namespace debrief::detail {
using hosting::explain_inapplicable;
using hosting::needs_timeline;
inline bool is_only_for_tasks(ProfilingMeasurementID id) {
  return applicability_of(id) == Applicability::TASKS;
}
}  // namespace debrief::detail

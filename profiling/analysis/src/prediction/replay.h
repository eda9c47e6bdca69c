#pragma once

#include <debrief/analysis/prediction.h>

#include "prediction/replay_plan.h"

namespace debrief::analysis::detail {

/// A factor for the running time of each operation, as the bits of a `float`.
using Scales = PackedValues<std::uint32_t>;

/// The run time of the plan in a scenario that has been checked.
double replay(const ReplayPlan& plan, const Scenario& scenario, const Scales& scales,
              const ReplayPlan::Overheads& overheads);

}  // namespace debrief::analysis::detail

#pragma once

#include <debrief/analysis/prediction.h>

#include "prediction/replay_plan.h"

namespace debrief::analysis::detail {

/// The run time of the plan in a scenario that has been checked. `scales` has a factor for the running time
/// of each operation.
double replay(const MomentGraph& graph, const ReplayPlan& plan, const Scenario& scenario,
              const std::vector<float>& scales);

}  // namespace debrief::analysis::detail

// Instantiations: operations that run the steps of a subgraph.
#pragma once

#include <debrief/runtime/processor.h>

#include "subgraphs/plan.h"

namespace debrief::detail {

struct ThreadState;

/// Has the contract of `Subgraph::instantiate`, for a plan that was made for this node.
Event launch_instantiation(ThreadState& thread, const std::shared_ptr<const Plan>& plan, ByteSpan arguments,
                           const LaunchOptions& options);

}  // namespace debrief::detail

// Instantiations: operations that run the steps of a subgraph.
#pragma once

#include <debrief/profiling/ids.h>

#include <vector>

namespace debrief::detail {

class Node;

/// `innermost`, which is an instantiation that has not ended, and then those around it.
std::vector<EventId> enclosing_instantiations(const Node& node, EventId innermost);

}  // namespace debrief::detail

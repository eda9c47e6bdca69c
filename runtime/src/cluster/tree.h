// The tree along which the nodes share values, find the job's end and agree on the time.
#pragma once

#include <optional>
#include <vector>

#include "cluster/links.h"

namespace debrief::detail {

/// Where a node stands in the tree. Node 0 is the root, nodes 1 to 4 are its children, nodes 5 to 8 those of
/// node 1, and so on. The children of a lost node move to their nearest ancestor that is left. If there is
/// none they move to the lowest node that is left, which is the root.
///
/// So two neighbours stay neighbours until one is lost, and neither side of their edge ever gains a node. A
/// node reports a loss to all the others before it acts on it, so a message never comes from a node that
/// knows of more losses than its receiver.
struct TreePlace {
  /// This node's place, given the losses that it knows of now.
  explicit TreePlace(const Links& links);

  /// The children and the parent.
  std::vector<NodeId> neighbours() const;

  NodeId root = 0;
  std::optional<NodeId> parent;
  std::vector<NodeId> children;
  /// How many nodes have been lost. If a message's sender and receiver agree on it, they see the same tree.
  std::uint16_t losses = 0;
};

/// The number of edges between `node` and the root, while no node is lost.
int depth_in_tree(NodeId node);

}  // namespace debrief::detail

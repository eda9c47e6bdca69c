#include "cluster/tree.h"

namespace debrief::detail {
namespace {

/// More children would make a node's own work longer, and fewer would add hops to the clock's error.
constexpr int children_per_node = 4;

NodeId original_parent(NodeId node) { return static_cast<NodeId>((node - 1) / children_per_node); }

}  // namespace

TreePlace::TreePlace(const Links& links) {
  while (links.is_lost(root)) ++root;
  const auto parent_of = [&](NodeId node) {
    while (node != 0) {
      node = original_parent(node);
      if (!links.is_lost(node)) return node;
    }
    return root;
  };
  if (links.self() != root) parent = parent_of(links.self());
  for (NodeId node = 0; node < links.size(); ++node) {
    if (links.is_lost(node)) {
      ++losses;
    } else if (node > links.self() && parent_of(node) == links.self()) {
      children.push_back(node);
    }
  }
}

std::vector<NodeId> TreePlace::neighbours() const {
  std::vector<NodeId> all = children;
  if (parent) all.push_back(*parent);
  return all;
}

int depth_in_tree(NodeId node) {
  int depth = 0;
  for (; node != 0; node = original_parent(node)) ++depth;
  return depth;
}

}  // namespace debrief::detail

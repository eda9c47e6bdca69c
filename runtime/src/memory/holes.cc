#include "memory/holes.h"

#include <algorithm>
#include <utility>

namespace debrief::detail {

std::optional<std::size_t> Holes::first_fit(std::size_t size) const {
  if (nodes_[root_].largest < size) return std::nullopt;
  for (const TreeNode* node = &nodes_[root_];;) {
    if (nodes_[node->left].largest >= size) {
      node = &nodes_[node->left];
    } else if (node->hole.size >= size) {
      return node->hole.offset;
    } else {
      node = &nodes_[node->right];
    }
  }
}

std::optional<Range> Holes::first_fit_reaching(std::size_t size, std::size_t end) const {
  const Index found = first_reaching(root_, size, end);
  return found != 0 ? std::optional(nodes_[found].hole) : std::nullopt;
}

Holes::Index Holes::first_reaching(Index tree, std::size_t size, std::size_t end) const {
  const TreeNode& node = nodes_[tree];
  if (node.largest < size) return 0;
  if (node.hole.end() >= end) {
    if (const Index lower = first_reaching(node.left, size, end); lower != 0) return lower;
    if (node.hole.size >= size) return tree;
  }
  return first_reaching(node.right, size, end);
}

void Holes::take(Range range) {
  total_ -= range.size;
  const Range hole = nodes_[last_at_or_before(range.offset)].hole;
  const Range before{hole.offset, range.offset - hole.offset};
  const Range after{range.end(), hole.end() - range.end()};
  root_ = replace(root_, hole.offset, before.size != 0 ? before : after);
  if (before.size != 0 && after.size != 0) add(after);
}

void Holes::free(Range range) {
  total_ += range.size;
  const Range before = nodes_[last_at_or_before(range.offset)].hole;
  const Range after = nodes_[last_at_or_before(range.end())].hole;
  const bool joins_before = before.size != 0 && before.end() == range.offset;
  const bool joins_after = after.size != 0 && after.offset == range.end();
  if (joins_after) range.size += after.size;
  if (joins_before) {
    if (joins_after) root_ = replace(root_, after.offset, {});
    root_ = replace(root_, before.offset, {before.offset, before.size + range.size});
  } else if (joins_after) {
    root_ = replace(root_, after.offset, range);
  } else {
    add(range);
  }
}

Holes::Index Holes::last_at_or_before(std::size_t offset) const {
  Index found = 0;
  for (Index tree = root_; tree != 0;) {
    const bool qualifies = nodes_[tree].hole.offset <= offset;
    if (qualifies) found = tree;
    tree = qualifies ? nodes_[tree].right : nodes_[tree].left;
  }
  return found;
}

void Holes::add(Range hole) {
  if (first_spare_ == 0) {
    nodes_.emplace_back();
    first_spare_ = static_cast<Index>(nodes_.size() - 1);
  }
  const Index node = std::exchange(first_spare_, nodes_[first_spare_].left);
  nodes_[node] = {.hole = hole, .largest = hole.size, .weight = random_()};
  const auto [lower, higher] = split(root_, hole.offset);
  root_ = join(join(lower, node), higher);
}

Holes::Index Holes::replace(Index tree, std::size_t offset, Range hole) {
  TreeNode& node = nodes_[tree];
  if (offset != node.hole.offset) {
    Index& child = offset < node.hole.offset ? node.left : node.right;
    child = replace(child, offset, hole);
  } else if (hole.size != 0) {
    node.hole = hole;
  } else {
    const Index rest = join(node.left, node.right);
    node.left = std::exchange(first_spare_, tree);
    return rest;
  }
  return refreshed(tree);
}

std::pair<Holes::Index, Holes::Index> Holes::split(Index tree, std::size_t offset) {
  if (tree == 0) return {0, 0};
  TreeNode& node = nodes_[tree];
  if (node.hole.offset < offset) {
    const auto [lower, higher] = split(node.right, offset);
    node.right = lower;
    return {refreshed(tree), higher};
  }
  const auto [lower, higher] = split(node.left, offset);
  node.left = higher;
  return {lower, refreshed(tree)};
}

Holes::Index Holes::join(Index lower, Index higher) {
  if (lower == 0 || higher == 0) return lower + higher;
  if (nodes_[lower].weight > nodes_[higher].weight) {
    nodes_[lower].right = join(nodes_[lower].right, higher);
    return refreshed(lower);
  }
  nodes_[higher].left = join(lower, nodes_[higher].left);
  return refreshed(higher);
}

Holes::Index Holes::refreshed(Index tree) {
  TreeNode& node = nodes_[tree];
  node.largest = std::max({node.hole.size, nodes_[node.left].largest, nodes_[node.right].largest});
  return tree;
}

}  // namespace debrief::detail

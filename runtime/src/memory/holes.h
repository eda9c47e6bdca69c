#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <random>
#include <vector>

namespace debrief::detail {

struct Range {
  std::size_t end() const { return offset + size; }
  bool overlaps(Range other) const { return offset < other.end() && other.offset < end(); }

  std::size_t offset = 0;
  std::size_t size = 0;
};

/// The free ranges of a memory. A treap by offset in which each node knows the largest hole beneath it, so
/// every call takes logarithmic time. Ranges are never empty. Not thread-safe.
class Holes {
 public:
  explicit Holes(std::size_t capacity) : total_(capacity) { add({0, capacity}); }

  /// The start of the lowest hole that is large enough.
  std::optional<std::size_t> first_fit(std::size_t size) const;
  /// The lowest hole that is large enough and ends at `end` or later.
  std::optional<Range> first_fit_reaching(std::size_t size, std::size_t end) const;
  std::size_t total() const { return total_; }
  bool is_free(Range range) const {
    return nodes_[last_at_or_before(range.offset)].hole.end() >= range.end();
  }

  /// The range must be wholly free.
  void take(Range range);
  /// The range must be wholly taken.
  void free(Range range);

 private:
  using Index = std::uint32_t;  // Into `nodes_`. Zero is the null node, which is empty and never changes.

  struct TreeNode {
    Range hole;
    std::size_t largest = 0;
    Index left = 0;
    Index right = 0;
    std::uint_fast32_t weight = 0;
  };

  Index last_at_or_before(std::size_t offset) const;
  Index first_reaching(Index tree, std::size_t size, std::size_t end) const;
  void add(Range hole);
  /// Replaces the hole that starts at `offset`, or removes it if `hole` is empty. The order of the holes must
  /// not change. Returns the subtree's new root.
  Index replace(Index tree, std::size_t offset, Range hole);
  std::pair<Index, Index> split(Index tree, std::size_t offset);
  Index join(Index lower, Index higher);
  /// Recomputes the node's `largest` from its children, and returns `tree`.
  Index refreshed(Index tree);

  std::vector<TreeNode> nodes_{1};
  std::size_t total_;
  Index root_ = 0;
  Index first_spare_ = 0;  // A free list of nodes, linked through `left`.
  std::minstd_rand random_;
};

}  // namespace debrief::detail

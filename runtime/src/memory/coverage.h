#pragma once

#include <map>

#include "memory/holes.h"

namespace debrief::detail {

/// The union of ranges that may overlap each other. Ranges are never empty. Not thread-safe.
class Coverage {
 public:
  void add(Range range) { change(range, 1); }
  void remove(Range range) { change(range, -1); }

  bool overlaps(Range range) const {
    const auto next = depths_.upper_bound(range.offset);
    return std::prev(next)->second != 0 || (next != depths_.end() && next->first < range.end());
  }

 private:
  using Depths = std::map<std::size_t, long>;

  void change(Range range, long amount) {
    const auto first = split_at(range.offset);
    const auto last = split_at(range.end());
    for (auto part = first; part != last; ++part) part->second += amount;
    for (const auto edge : {first, last}) {
      if (edge != depths_.begin() && std::prev(edge)->second == edge->second) depths_.erase(edge);
    }
  }
  Depths::iterator split_at(std::size_t offset) {
    return depths_.emplace(offset, std::prev(depths_.upper_bound(offset))->second).first;
  }

  // Maps an offset to the number of ranges that cover it, up to the next key. Adjacent entries differ.
  Depths depths_{{0, 0}};
};

}  // namespace debrief::detail

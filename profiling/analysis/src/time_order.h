// Going through what the operations did in order of time, without listing it all at once.
#pragma once

#include <debrief/analysis/profile.h>

#include <algorithm>

namespace debrief::analysis {

/// A merge sort that begins with the runs that are in order already, of which a recording has few and long.
template <class Item>
void merge_runs(std::vector<Item>& items, std::vector<Item>& scratch) {
  std::vector<std::ptrdiff_t> ends;
  for (auto run = items.begin(); run != items.end();) {
    run = std::is_sorted_until(run, items.end());
    ends.push_back(run - items.begin());
  }
  if (ends.size() > 1) scratch.resize(items.size());
  for (; ends.size() > 1; items.swap(scratch)) {
    std::ptrdiff_t first = 0;
    for (std::size_t run = 0; run < ends.size(); run += 2) {
      const auto middle = items.begin() + ends[run];
      const std::ptrdiff_t last = ends[std::min(run + 1, ends.size() - 1)];
      std::merge(items.begin() + first, middle, middle, items.begin() + last, scratch.begin() + first);
      first = ends[run / 2] = last;
    }
    ends.resize((ends.size() + 1) / 2);
  }
}

/// Calls `visit(item)` for the `pending` items, and for those that `add(first, last, items)` appends for each
/// range of the rows of operations, in the order of their `operator<`. That compares their `time` first. Only
/// work has items, and none before its time `Earliest`.
///
/// Rows that were recorded together ran at about the same time. So a range is added only when its time has
/// come, and few items are held at once.
template <Timestamp Operation::*Earliest, class Item, class Add, class Visit>
void visit_in_time_order(const Profile& profile, std::vector<Item> pending, Add add, Visit visit) {
  constexpr Index range_rows = 512;
  const auto rows = static_cast<Index>(profile.operations.size());
  std::vector<std::pair<Timestamp, Index>> ranges;  // The earliest time of each, and its first row.
  for (Index row = 0; row < rows; ++row) {
    if (row % range_rows == 0) ranges.emplace_back(INT64_MAX, row);
    const Operation operation = profile.operations[row];
    if (operation.is_work()) ranges.back().first = std::min(ranges.back().first, operation.*Earliest);
  }
  std::ranges::sort(ranges);

  std::vector<Item> scratch;
  for (auto range = ranges.begin(); range != ranges.end() || !pending.empty();) {
    // Each round adds more than it was left, so merging those again at most doubles the work.
    for (const std::size_t left = pending.size(); range != ranges.end() && pending.size() <= 2 * left;
         ++range)
      add(range->second, std::min(range->second + range_rows, rows), pending);
    merge_runs(pending, scratch);
    auto item = pending.begin();
    for (; item != pending.end() && (range == ranges.end() || item->time < range->first); ++item)
      visit(*item);
    pending.erase(pending.begin(), item);
  }
}

}  // namespace debrief::analysis

#include "export/nesting.h"

#include <fmt/format.h>

#include <algorithm>

#include "output/text.h"

namespace {

constexpr std::size_t most_lanes = 256;
constexpr std::size_t most_depth = 500;  // Perfetto stops at 512.

}  // namespace

std::vector<std::vector<Interval>> intervals_by_thread(const RegionTables& tables, Window window) {
  std::vector<std::vector<Interval>> threads(tables.threads.size());
  for (const RegionSpan& span : tables.spans) {
    if (!window.overlaps(span.from, span.to)) continue;
    const RegionRow& row = tables.rows[span.row];
    const bool is_inside = tables.threads[row.thread].place == debrief::RegionPlace::THREAD ||
                           !tables.rows[row.parent].is_root();
    threads[row.thread].push_back({span.from, span.to, span.row, is_inside});
  }
  return threads;
}

Index assign_lanes(std::vector<Interval>& intervals, std::uint64_t& omitted) {
  std::ranges::reverse(intervals);
  std::ranges::stable_sort(
      intervals, {}, [](const Interval& each) { return std::tuple(each.from, -each.to, each.may_nest); });
  std::vector<std::vector<Timestamp>> lanes;  // When each open interval ends.
  for (Interval& interval : intervals) {
    for (std::vector<Timestamp>& open : lanes) {
      while (!open.empty() && open.back() <= interval.from) open.pop_back();
    }
    auto lane = std::ranges::find_if(lanes, [&](const auto& open) {
      return interval.may_nest && !open.empty() && interval.to <= open.back();
    });
    if (lane == lanes.end())
      lane = std::ranges::find_if(lanes, [](const auto& open) { return open.empty(); });
    if (lane == lanes.end() && lanes.size() < most_lanes) lane = lanes.emplace(lanes.end());
    if (lane == lanes.end() || lane->size() == most_depth) {
      ++omitted;
      continue;
    }
    lane->push_back(interval.to);
    interval.lane = static_cast<Index>(lane - lanes.begin());
  }
  return static_cast<Index>(lanes.size());
}

void report_omitted(std::uint64_t omitted) {
  if (omitted == 0) return;
  say(fmt::format("left out {} that lay more than {} deep, or overlapped more than {} others",
                  counted(omitted, "span"), most_depth, most_lanes));
}

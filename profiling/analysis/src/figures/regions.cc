// The figures of regions, samples and messages.
#include <algorithm>
#include <array>
#include <cmath>

#include "figures/parts.h"

namespace debrief::analysis {

namespace {

CallFigures figures_of(const RegionRow& row) {
  CallFigures figures{row.groups, row.calls, row.child_calls, row.inclusive, row.exclusive};
  for (const auto& [event, count] : row.counts)
    figures.counters[event] = count.uncounted == 0 ? std::optional(count.inclusive) : std::nullopt;
  return figures;
}

std::vector<RegionFigures> sum_by_region(const RegionTables& tables) {
  std::map<std::pair<RegionPlace, std::string_view>, RegionRow> sums;
  for (const RegionRow& row : tables.rows) {
    if (row.is_root() || !row.has_calls()) continue;
    RegionRow& sum = sums.try_emplace({tables.threads[row.thread].place, row.name},
                                      RegionRow{none, row.thread, row.name, row.groups, false})
                         .first->second;
    sum.calls += row.calls;
    sum.child_calls += row.child_calls;
    sum.exclusive += row.exclusive;
    if (row.is_recursive) continue;
    sum.inclusive += row.inclusive;
    for (const auto& [event, count] : row.counts) {
      sum.counts[event].inclusive += count.inclusive;
      sum.counts[event].uncounted += count.uncounted;
    }
  }
  std::vector<RegionFigures> regions;
  regions.reserve(sums.size());
  for (const auto& [key, sum] : sums) regions.push_back({figures_of(sum), sum.name, key.first});
  std::ranges::stable_sort(regions, std::greater(), &RegionFigures::exclusive);
  return regions;
}

std::vector<CallPathFigures> list_call_paths(const RegionTables& tables) {
  std::map<std::pair<Index, std::vector<std::string_view>>, const RegionRow*> sorted;
  for (const RegionRow& row : tables.rows) {
    if (row.is_root() || !row.has_calls()) continue;
    std::vector<std::string_view> names{row.name};
    for (Index above = row.parent; above != none; above = tables.rows[above].parent)
      names.push_back(tables.rows[above].name);
    sorted[{row.thread, {names.rbegin(), names.rend()}}] = &row;
  }
  std::vector<CallPathFigures> paths;
  paths.reserve(sorted.size());
  for (const auto& [key, row] : sorted) {
    const auto& [thread, names] = key;
    CallPathFigures& path =
        paths.emplace_back(CallPathFigures{figures_of(*row), tables.threads[thread].name});
    if (!names[0].empty()) path.task = names[0];
    path.regions.assign(names.begin() + 1, names.end());
  }
  return paths;
}

std::vector<SampleFigures> sum_samples(const RegionTables& tables) {
  std::map<std::string_view, SampleTotals> sums;
  for (const RegionRow& row : tables.rows) {
    if (row.samples.count != 0) sums[row.name].merge(row.samples);
  }
  const auto if_finite = [](double value) {
    return std::isfinite(value) ? std::optional(value) : std::nullopt;
  };
  std::vector<SampleFigures> samples;
  samples.reserve(sums.size());
  for (const auto& [name, sum] : sums) {
    samples.push_back({std::string(name), sum.count, sum.minimum, sum.maximum,
                       if_finite(sum.mean().value_or(0)), if_finite(sum.sum_of_squares)});
  }
  return samples;
}

std::vector<MessageFigures> sum_messages(const Profile& profile) {
  struct BothEnds {
    SampleTotals sent;
    SampleTotals received;
  };
  const RegionTables& tables = profile.regions;
  std::map<std::pair<int, int>, BothEnds> pairs;
  for (const RegionPoint& point : tables.points) {
    const NodeId place = tables.threads[tables.rows[point.row].thread].node;
    const int node = place - profile.program_of(place).first_node;  // The number that its peers know it by.
    if (point.kind == RegionEvent::SEND) pairs[{node, point.peer}].sent.add(point.value);
    if (point.kind == RegionEvent::RECEIVE) pairs[{point.peer, node}].received.add(point.value);
  }
  std::vector<MessageFigures> messages;
  messages.reserve(pairs.size());
  for (const auto& [nodes, ends] : pairs) {
    messages.push_back({nodes.first, nodes.second, ends.sent.count, std::round(ends.sent.sum),
                        ends.received.count, std::round(ends.received.sum)});
  }
  return messages;
}

}  // namespace

void summarize_regions(const Profile& profile, Summary& summary) {
  summary.regions = sum_by_region(profile.regions);
  summary.call_paths = list_call_paths(profile.regions);
  summary.samples = sum_samples(profile.regions);
  summary.messages = sum_messages(profile);
}

}  // namespace debrief::analysis

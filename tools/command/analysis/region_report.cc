// The report's account of regions, samples and messages.
#include "analysis/report.h"
#include "output/text.h"

using namespace debrief;

namespace {

Json figures_of(const RegionRow& row) {
  Json counters = Json::object();
  for (const auto& [event, count] : row.counts)
    counters[event] = count.uncounted == 0 ? Json(count.inclusive) : Json();
  return {{"groups", row.groups},
          {"calls", row.calls},
          {"child_calls", row.child_calls},
          {"inclusive_ns", whole(row.inclusive)},
          {"exclusive_ns", whole(row.exclusive)},
          {"counters", counters}};
}

Json describe_regions(const RegionTables& tables) {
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
    for (const auto& [event, count] : row.counts)
      sum.counts[event] = {sum.counts[event].inclusive + count.inclusive,
                           sum.counts[event].uncounted + count.uncounted};
  }
  Json regions = Json::array();
  for (const auto& [key, sum] : sums)
    regions.emplace_back(Json{{"name", sum.name}, {"place", printed(key.first)}}).update(figures_of(sum));
  std::ranges::stable_sort(regions.get_ref<Json::array_t&>(), std::greater(),
                           [](const Json& each) { return each["exclusive_ns"].get<double>(); });
  return regions;
}

Json describe_paths(const RegionTables& tables) {
  std::map<std::pair<Index, std::vector<std::string_view>>, const RegionRow*> sorted;
  for (const RegionRow& row : tables.rows) {
    if (row.is_root() || !row.has_calls()) continue;
    std::vector<std::string_view> names{row.name};
    for (Index above = row.parent; above != none; above = tables.rows[above].parent)
      names.push_back(tables.rows[above].name);
    sorted[{row.thread, {names.rbegin(), names.rend()}}] = &row;
  }
  Json paths = Json::array();
  for (const auto& [key, row] : sorted) {
    const auto& [thread, names] = key;
    paths
        .emplace_back(Json{{"thread", tables.threads[thread].name},
                           {"task", names[0].empty() ? Json() : Json(names[0])},
                           {"regions", std::vector(names.begin() + 1, names.end())}})
        .update(figures_of(*row));
  }
  return paths;
}

Json describe_samples(const RegionTables& tables) {
  std::map<std::string_view, SampleTotals> sums;
  for (const RegionRow& row : tables.rows) {
    if (row.samples.count != 0) sums[row.name].merge(row.samples);
  }
  const auto finite = [](double value) { return std::isfinite(value) ? Json(value) : Json(); };
  Json samples = Json::array();
  for (const auto& [name, sum] : sums) {
    samples.push_back({{"name", name},
                       {"count", sum.count},
                       {"minimum", sum.minimum},
                       {"maximum", sum.maximum},
                       {"mean", finite(sum.mean().value_or(0))},
                       {"sum_of_squares", finite(sum.sum_of_squares)}});
  }
  return samples;
}

Json describe_messages(const Profile& profile) {
  const RegionTables& tables = profile.regions;
  std::map<std::pair<int, int>, std::array<SampleTotals, 2>> pairs;  // What was sent, and what was received.
  for (const RegionPoint& point : tables.points) {
    const NodeId place = tables.threads[tables.rows[point.row].thread].node;
    const int node = place - profile.program_of(place).first_node;  // As its peers know it.
    if (point.kind == RegionEvent::SEND) pairs[{node, point.peer}][0].add(point.value);
    if (point.kind == RegionEvent::RECEIVE) pairs[{point.peer, node}][1].add(point.value);
  }
  Json messages = Json::array();
  for (const auto& [nodes, sums] : pairs) {
    messages.push_back({{"from", nodes.first},
                        {"to", nodes.second},
                        {"sent", sums[0].count},
                        {"bytes_sent", whole(sums[0].sum)},
                        {"received", sums[1].count},
                        {"bytes_received", whole(sums[1].sum)}});
  }
  return messages;
}

}  // namespace

void add_regions(const Profile& profile, Json& report) {
  report["regions"] = describe_regions(profile.regions);
  report["call_paths"] = describe_paths(profile.regions);
  report["samples"] = describe_samples(profile.regions);
  report["messages"] = describe_messages(profile);
}

// Lays regions out as lanes of slices, and samples as counters.
#include <algorithm>

#include "export/nesting.h"
#include "export/trace.h"

using debrief::RegionEvent;

namespace {

void add_samples(const RegionTables& tables, Window window, Index last_lane, TraceWriter& writer) {
  std::map<std::pair<debrief::NodeId, std::string_view>, std::vector<std::pair<Timestamp, double>>> series;
  for (const RegionPoint& point : tables.points) {
    const RegionRow& row = tables.rows[point.row];
    if (point.kind == RegionEvent::SAMPLE && window.overlaps(point.time, point.time))
      series[{tables.threads[row.thread].node, row.name}].emplace_back(point.time, point.value);
  }
  for (auto& [key, values] : series) {
    writer.add_counter({++last_lane, key.first}, key.second, false);
    std::ranges::stable_sort(values, {}, [](const auto& each) { return each.first; });
    for (const auto& [time, value] : values) writer.add_value(time, value);
  }
}

}  // namespace

void add_region_lanes(const Profile& profile, Window window, Index last_lane, TraceWriter& writer) {
  const RegionTables& tables = profile.regions;
  const auto add_lane = [&](Index thread, const char* suffix) {
    writer.add_lane({++last_lane, tables.threads[thread].node}, tables.threads[thread].name + suffix,
                    static_cast<Index>(profile.tracks.size()) + thread);
    return last_lane;
  };
  std::uint64_t omitted = 0;
  for (Index thread = 0; std::vector<Interval> & intervals : intervals_by_thread(tables, window)) {
    const Index first_lane = last_lane + 1;
    for (Index lanes = assign_lanes(intervals, omitted); lanes != 0; --lanes) add_lane(thread, " regions");
    for (const Interval& each : intervals) {
      const RegionRow& row = tables.rows[each.item];
      if (each.lane == none) continue;
      writer.add_slice({{first_lane + each.lane, tables.threads[thread].node},
                        "region",
                        row.name,
                        each.from,
                        each.to,
                        {{"groups", row.groups}}});
    }
    ++thread;
  }
  report_omitted(omitted);

  std::vector<Index> point_lanes(tables.threads.size());
  for (const RegionPoint& point : tables.points) {
    if (point.kind == RegionEvent::SAMPLE || !window.overlaps(point.time, point.time)) continue;
    const RegionRow& row = tables.rows[point.row];
    Index& lane = point_lanes[row.thread];
    if (lane == 0) lane = add_lane(row.thread, " events");
    TraceWriter::Slice slice{
        {lane, tables.threads[row.thread].node}, "mark", row.name, point.time, point.time};
    if (point.kind != RegionEvent::MARK) {
      slice.category = "message";
      slice.name = point.kind == RegionEvent::SEND ? "send" : "receive";
      slice.details = {{"peer", point.peer}, {"tag", point.tag}, {"bytes", point.value}};
    }
    writer.add_slice(slice);
  }
  add_samples(tables, window, last_lane, writer);
}

// Lays a profile out as lanes of slices, arrows and counters.
#include <fmt/format.h>

#include <cmath>
#include <numeric>
#include <queue>
#include <set>

#include "analysis/activity.h"
#include "analysis/critical_path.h"
#include "export/arrows.h"
#include "output/progress.h"
#include "output/text.h"

namespace {

using Lane = TraceWriter::Lane;
using Slice = TraceWriter::Slice;

class Layout {
 public:
  Layout(const Graph& graph, Window window, TraceWriter& writer)
      : profile_(graph.profile()),
        window_(window),
        writer_(writer),
        arrows_(find_arrows(graph, window)),
        is_critical_(critical_operations(profile_, find_critical_path(graph))),
        lanes_(profile_.tracks.size()) {}

  void write() {
    add_nodes();
    add_operations();
    add_device_work();
    add_activity();
    add_counters();
    add_region_lanes(profile_, window_, last_lane_, writer_);
    writer_.finish();
    if (arrows_.thinned != 0) {
      say(counted(arrows_.thinned, "operation") +
          " followed an event with very many inputs, and got an arrow only from the last");
    }
  }

 private:
  /// The lanes of one track.
  struct Lanes {
    using Occupied = std::pair<Timestamp, Index>;
    std::priority_queue<Occupied, std::vector<Occupied>, std::greater<>> occupied;
    std::set<Index> free;
  };

  /// The first lane of the track that is free, since slices that overlap in part would be read wrongly.
  Lane take_lane(Index track, Timestamp from, Timestamp to);
  void begin_counter(debrief::NodeId node, std::string_view name, bool is_bytes = false) {
    writer_.add_counter({++last_lane_, node}, name, is_bytes);
  }
  void add_nodes();
  void add_operations();
  void add_operation(Index index);
  std::vector<std::uint64_t> arrows_into(Index operation, Index blockage) const;
  void add_device_work();
  void add_activity();
  void add_counters();

  const Profile& profile_;
  const Window window_;
  TraceWriter& writer_;
  const Arrows arrows_;
  const std::vector<bool> is_critical_;
  std::vector<Index> arrows_by_source_;
  std::vector<Lanes> lanes_;
  Index last_lane_ = 0;
};

Lane Layout::take_lane(Index track, Timestamp from, Timestamp to) {
  Lanes& lanes = lanes_[track];
  for (; !lanes.occupied.empty() && lanes.occupied.top().first <= from; lanes.occupied.pop())
    lanes.free.insert(lanes.occupied.top().second);
  Lane lane{0, profile_.tracks[track].node};
  if (lanes.free.empty()) {
    lane.id = ++last_lane_;
    writer_.add_lane(lane, profile_.tracks[track].name, track);
  } else {
    lane.id = lanes.free.extract(lanes.free.begin()).value();
  }
  lanes.occupied.emplace(to, lane.id);
  return lane;
}

void Layout::add_nodes() {
  std::map<debrief::NodeId, std::string> hosts{{0, ""}};
  for (const Track& track : profile_.tracks) hosts[track.node];
  for (const auto& [memory, use] : profile_.memories) hosts[memory.node()];
  for (std::size_t index = 0; index < profile_.processes.size(); ++index)
    hosts[profile_.places[index].node] = " on " + valid_utf8(profile_.processes[index].host_name);
  for (const auto& [node, host] : hosts) writer_.add_node(node, profile_.name_of(node) + host);
}

void Layout::add_operations() {
  arrows_by_source_.resize(arrows_.all.size());
  std::iota(arrows_by_source_.begin(), arrows_by_source_.end(), 0);
  std::ranges::stable_sort(arrows_by_source_, {}, [this](Index arrow) { return arrows_.all[arrow].from; });
  std::vector<Index> order;
  for (Index index = 0; index < profile_.operations.size(); ++index) {
    const Operation& operation = profile_.operations[index];
    if (operation.is_work() && window_.overlaps(operation.start, operation.complete)) order.push_back(index);
  }
  std::ranges::sort(order, {}, [this](Index index) {
    return std::tuple(profile_.operations[index].start, profile_.operations[index].end, index);
  });
  Progress progress("writing");
  for (std::size_t done = 0; done < order.size(); ++done) {
    progress.show(done, order.size());
    add_operation(order[done]);
  }
}

std::vector<std::uint64_t> Layout::arrows_into(Index operation, Index blockage) const {
  const auto target = [](const Arrow& arrow) {
    return std::pair<Index, Index>(arrow.to, arrow.blockage + 1);
  };
  std::vector<std::uint64_t> ids;
  for (const Arrow& arrow : rows_with(arrows_.all, target({0, operation, blockage}), target))
    ids.push_back(static_cast<std::uint64_t>(&arrow - arrows_.all.data()) + 1);
  return ids;
}

void Layout::add_operation(Index index) {
  const Operation& operation = profile_.operations[index];
  const Kind& kind = profile_.kinds[operation.kind];
  const Lane lane = take_lane(operation.track, operation.start, operation.end);
  Slice slice{lane, kind.type == debrief::OperationKind::TASK ? "task" : "transfer", kind.name,
              operation.start, operation.end};
  slice.details = {{"waiting_ns", std::int64_t{operation.ready - operation.create}},
                   {"queued_ns", std::int64_t{operation.start - operation.ready}}};
  for (const auto& [name, event] : {std::pair{"event", operation.event}, {"creator", operation.creator}}) {
    if (event != 0) slice.details.emplace_back(name, profile_.event_text(operation, event));
  }
  if (is_critical_[index]) slice.details.emplace_back("critical", 1);
  if (operation.failure != none)
    slice.details.emplace_back("failure", profile_.failures[operation.failure].reason);
  for (const CounterValue& value : rows_of(profile_.counter_values, index))
    slice.details.emplace_back("counter " + profile_.counters[value.counter].name, value.value);
  const auto source = [this](Index arrow) { return arrows_.all[arrow].from; };
  for (const Index id : rows_with(arrows_by_source_, index, source)) {
    const Arrow& arrow = arrows_.all[id];
    slice.arrows_out.push_back({std::uint64_t{id} + 1, arrow.blockage != none
                                                           ? profile_.blockages[arrow.blockage].to
                                                           : profile_.operations[arrow.to].start});
  }
  slice.arrows_in = arrows_into(index, none);
  writer_.add_slice(slice);

  const auto blockages = rows_of(profile_.blockages, index);
  for (auto blockage = blockages.begin(); blockage != blockages.end(); ++blockage) {
    writer_.add_slice({lane, "wait", "blocked", blockage->from, blockage->to});
    // An arrow ends at the start of a slice, so it needs one of its own.
    const Slice resumed{
        .lane = lane,
        .category = "wait",
        .name = "resumed",
        .from = blockage->to,
        .to = blockage->to,
        .arrows_in = arrows_into(index, static_cast<Index>(blockage - profile_.blockages.begin()))};
    if (!resumed.arrows_in.empty()) writer_.add_slice(resumed);
  }
}

void Layout::add_device_work() {
  std::vector<DeviceWork> pieces(profile_.device_work.begin(), profile_.device_work.end());
  std::ranges::stable_sort(pieces, {}, &DeviceWork::from);
  for (const DeviceWork& work : pieces) {
    const Operation& operation = profile_.operations[work.operation];
    if (!window_.overlaps(operation.start, operation.complete)) continue;
    writer_.add_slice({take_lane(work.track, work.from, work.to),
                       "gpu",
                       profile_.device_names[work.name],
                       work.from,
                       work.to,
                       {{"operation", profile_.kinds[operation.kind].name},
                        {"event", profile_.event_text(operation, operation.event)}}});
  }
}

void Layout::add_activity() {
  const Activity activity = find_activity(profile_, 2000);
  const std::size_t bins = activity.queued.size();
  const auto add_means = [&](debrief::NodeId node, std::string_view name, const std::vector<double>& means) {
    begin_counter(node, name);
    const double width = static_cast<double>(profile_.elapsed) / static_cast<double>(bins);
    std::optional<double> last;
    for (std::size_t bin = 0; bin <= bins; ++bin) {
      const Timestamp time = std::llround(width * static_cast<double>(bin));
      const double mean = bin < bins ? std::round(1000 * means[bin]) / 1000 : 0;
      if (window_.overlaps(time, time) && std::exchange(last, mean) != mean) writer_.add_value(time, mean);
    }
  };
  std::map<debrief::NodeId, std::vector<double>> busy;
  for (std::size_t track = 0; track < profile_.tracks.size(); ++track) {
    if (profile_.tracks[track].group != Track::PROCESSOR) continue;
    std::vector<double>& sum = busy.try_emplace(profile_.tracks[track].node, bins).first->second;
    std::ranges::transform(sum, activity.tracks[track].busy, sum.begin(), std::plus());
  }
  for (const auto& [node, means] : busy) add_means(node, "busy processors", means);
  add_means(0, "queued operations", activity.queued);
}

void Layout::add_counters() {
  for (const auto& [memory, use] : profile_.memories) {
    begin_counter(memory.node(), profile_.name_of(memory), true);
    for (auto level = use.levels.begin(); level != use.levels.end(); ++level) {
      if (window_.overlaps(level->from, level + 1 != use.levels.end() ? level[1].from : INT64_MAX))
        writer_.add_value(std::max(level->from, window_.from), static_cast<double>(level->bytes));
    }
  }
  // The sum so far, over the tasks of one node.
  std::map<std::pair<debrief::NodeId, std::string_view>, std::vector<std::pair<Timestamp, double>>> counters;
  for (const CounterValue& value : profile_.counter_values) {
    const Operation& task = profile_.operations[value.operation];
    counters[{profile_.tracks[task.track].node, profile_.counters[value.counter].name}].emplace_back(
        task.end, value.value);
  }
  for (auto& [counter, amounts] : counters) {
    begin_counter(counter.first, counter.second);
    std::ranges::sort(amounts);
    double sum = 0;
    for (const auto& [time, amount] : amounts) {
      sum += amount;
      if (window_.overlaps(time, time) && std::isfinite(sum)) writer_.add_value(time, sum);
    }
  }
}

}  // namespace

void export_trace(const Graph& graph, Window window, TraceWriter& writer) {
  Layout(graph, window, writer).write();
}

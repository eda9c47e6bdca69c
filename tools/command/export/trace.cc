// Lays a profile out as lanes of slices, arrows and counters.
#include "export/trace.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <queue>
#include <set>

#include "output/progress.h"
#include "output/text.h"

namespace {

class TraceLayout {
 public:
  TraceLayout(const Graph& graph, Window window, TraceWriter& writer)
      : profile_(graph.profile()),
        window_(window),
        writer_(writer),
        arrows_(find_dependencies(graph, window)),
        is_critical_(critical_operations(graph)),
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
  using Lane = TraceWriter::Lane;
  using Slice = TraceWriter::Slice;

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
  std::vector<std::uint64_t> arrows_into(Index operation, Index suspension) const;
  std::vector<TraceWriter::Arrow> arrows_out_of(Index operation) const;
  void add_device_work();
  void add_activity();
  void add_counters();

  const Profile& profile_;
  const Window window_;
  TraceWriter& writer_;
  const Dependencies arrows_;
  const std::vector<bool> is_critical_;
  std::vector<Index> arrows_by_source_;
  std::vector<Lanes> lanes_;
  Index last_lane_ = 0;
};

TraceWriter::Lane TraceLayout::take_lane(Index track, Timestamp from, Timestamp to) {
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

void TraceLayout::add_nodes() {
  std::map<debrief::NodeId, std::string> hosts{{0, ""}};
  for (const Track& track : profile_.tracks) hosts[track.node];
  for (const auto& [memory, use] : profile_.memories) hosts[memory.node()];
  for (std::size_t index = 0; index < profile_.processes.size(); ++index)
    hosts[profile_.places[index].node] = " on " + valid_utf8(profile_.processes[index].host_name);
  for (const auto& [node, host] : hosts) writer_.add_node(node, profile_.name_of(node) + host);
}

void TraceLayout::add_operations() {
  arrows_by_source_.resize(arrows_.all.size());
  std::iota(arrows_by_source_.begin(), arrows_by_source_.end(), 0);
  std::ranges::stable_sort(arrows_by_source_, {}, [this](Index arrow) { return arrows_.all[arrow].before; });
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

// An arrow's id is its position among the dependencies, from 1.
std::vector<std::uint64_t> TraceLayout::arrows_into(Index operation, Index suspension) const {
  const auto target = [](const Dependency& each) {
    return std::pair<Index, Index>(each.after, each.suspension + 1);  // So that `none` sorts first.
  };
  const std::vector<Dependency>& all = arrows_.all;
  const auto wanted = target({0, operation, suspension});
  std::vector<std::uint64_t> ids;
  for (auto arrow = std::ranges::lower_bound(all, wanted, {}, target);
       arrow != all.end() && target(*arrow) == wanted; ++arrow)
    ids.push_back(static_cast<std::uint64_t>(arrow - all.begin()) + 1);
  return ids;
}

std::vector<TraceWriter::Arrow> TraceLayout::arrows_out_of(Index operation) const {
  const auto source = [this](Index arrow) { return arrows_.all[arrow].before; };
  std::vector<TraceWriter::Arrow> arrows;
  for (auto position = std::ranges::lower_bound(arrows_by_source_, operation, {}, source);
       position != arrows_by_source_.end() && source(*position) == operation; ++position) {
    const Dependency& arrow = arrows_.all[*position];
    arrows.push_back({std::uint64_t{*position} + 1, arrow.suspension != none
                                                        ? profile_.suspensions[arrow.suspension].to
                                                        : profile_.operations[arrow.after].start});
  }
  return arrows;
}

void TraceLayout::add_operation(Index index) {
  const Operation& operation = profile_.operations[index];
  const Kind& kind = profile_.kinds[operation.kind];
  const Lane lane = take_lane(operation.track, operation.start, operation.end);
  const char* category = kind.type == debrief::OperationKind::TASK ? "task" : "transfer";
  if (kind.is_callback()) category = "callback";
  Slice slice{lane, profile_.is_on_device(operation) ? "gpu" : category, kind.name, operation.start,
              operation.end};
  slice.details = {{"waiting_ns", operation.waiting_time().count()},
                   {"queued_ns", operation.queued_time().count()}};
  for (const auto& [name, event] : {std::pair{"event", operation.event}, {"creator", operation.creator}}) {
    if (event != 0 && (!kind.is_callback() || event == operation.creator))
      slice.details.emplace_back(name, event_text(profile_, operation, event));
  }
  if (is_critical_[index]) slice.details.emplace_back("critical", 1);
  if (operation.placement != none)
    slice.details.emplace_back("placement", profile_.placements[operation.placement].name);
  if (operation.source != none) slice.details.emplace_back("source", profile_.sources[operation.source]);
  for (const TagValue& tag : profile_.tags_of(index)) {
    const std::string& name = profile_.tag_names[tag.name];
    slice.details.emplace_back(name == "size" ? name : "tag " + name, tag.value);
  }
  if (const auto* off_cpu = profile_.off_cpu_time_of(index))
    slice.details.emplace_back("off_cpu_ns", (off_cpu->asleep + off_cpu->preempted).count());
  if (profile_.find_unfinished(index) != nullptr) slice.details.emplace_back("unfinished", 1);
  if (const Failure* failure = profile_.failure_of(index); failure != nullptr)
    slice.details.emplace_back("failure", failure->reason);
  for (const CounterValue& value : profile_.counter_values_of(index))
    slice.details.emplace_back("counter " + profile_.counters[value.counter].name, value.value);
  slice.arrows_out = arrows_out_of(index);
  slice.arrows_in = arrows_into(index, none);
  writer_.add_slice(slice);

  const auto suspensions = profile_.suspensions_of(index);
  for (auto suspension = suspensions.begin(); suspension != suspensions.end(); ++suspension) {
    writer_.add_slice({lane, "wait", "blocked", suspension->from, suspension->to});
    // An arrow can only point at the start of a slice, so the resumption gets a slice of no length.
    const Slice resumed{
        .lane = lane,
        .category = "wait",
        .name = "resumed",
        .from = suspension->to,
        .to = suspension->to,
        .arrows_in = arrows_into(index, static_cast<Index>(suspension - profile_.suspensions.begin()))};
    if (!resumed.arrows_in.empty()) writer_.add_slice(resumed);
  }
}

void TraceLayout::add_device_work() {
  std::vector<DeviceWork> pieces(profile_.device_work.begin(), profile_.device_work.end());
  std::ranges::stable_sort(pieces, {}, &DeviceWork::from);
  for (const DeviceWork& work : pieces) {
    const Operation& operation = profile_.operations[work.operation];
    if (!window_.overlaps(operation.start, operation.complete)) continue;
    writer_.add_slice({take_lane(work.track, work.from, work.to),
                       "gpu",
                       profile_.device_work_names[work.name],
                       work.from,
                       work.to,
                       {{"operation", profile_.kinds[operation.kind].name},
                        {"event", event_text(profile_, operation, operation.event)}}});
  }
}

void TraceLayout::add_activity() {
  const Activity activity = find_activity(profile_, 2000);
  const std::size_t bins = activity.queued.size();
  const auto add_means = [&](debrief::NodeId node, std::string_view name, const std::vector<double>& means) {
    begin_counter(node, name);
    const double width = static_cast<double>(profile_.end) / static_cast<double>(bins);
    std::optional<double> last;
    for (std::size_t bin = 0; bin <= bins; ++bin) {
      const Timestamp time = std::llround(width * static_cast<double>(bin));
      const double mean = bin < bins ? std::round(1000 * means[bin]) / 1000 : 0;
      if (window_.overlaps(time, time) && std::exchange(last, mean) != mean) writer_.add_value(time, mean);
    }
  };
  for (const auto& [node, means] : activity.busy_processors) add_means(node, "busy processors", means);
  add_means(0, "queued operations", activity.queued);
}

void TraceLayout::add_counters() {
  for (const auto& [memory, use] : profile_.memories) {
    begin_counter(memory.node(), profile_.name_of(memory), true);
    for (auto level = use.levels.begin(); level != use.levels.end(); ++level) {
      if (window_.overlaps(level->from, level + 1 != use.levels.end() ? level[1].from : INT64_MAX))
        writer_.add_value(std::max(level->from, window_.from), static_cast<double>(level->bytes));
    }
  }
  for (const RunningTotal& counter : find_running_totals(profile_)) {
    begin_counter(counter.node, counter.name);
    for (const auto& [time, total] : counter.points) {
      if (window_.overlaps(time, time) && std::isfinite(total)) writer_.add_value(time, total);
    }
  }
}

}  // namespace

void write_trace(const ExportJob& job, TraceWriter& writer, OutputFile& out) {
  constexpr std::uint64_t heavy_trace_bytes = 250'000'000;
  const Graph graph(job.profile);
  TraceLayout(graph, job.window, writer).write();
  if (out.size() > heavy_trace_bytes) {
    say(fmt::format("the trace has {}, which a browser may fail to load; --from and --to export a part",
                    bytes_text(static_cast<double>(out.size()))));
  }
  out.close();
}

#include "loading/track_loader.h"

#include <debrief/analysis/text.h>

#include "helpers.h"

namespace debrief::analysis {

namespace {

constexpr std::size_t most_idle_tracks = 16384;
constexpr std::size_t longest_lane_name = 1024;

std::optional<std::uint32_t> thread_of_lane(ProcessorId lane) {
  if (lane.kind() != ProcessorKind::CPU || lane.index() < first_thread_lane ||
      lane.index() >= first_named_lane)
    return std::nullopt;
  return lane.index() - first_thread_lane;
}

}  // namespace

void TrackLoader::add_lanes(const RecordedProcess& process, const Source& source) {
  lanes_seen_.resize(profile_.processes.size(), SIZE_MAX);
  cpus_.resize(profile_.processes.size());
  const auto add = [&](ProcessorId processor) {
    if (profile_.tracks.size() < most_idle_tracks) track_of(processor);
    if (processor.kind() == ProcessorKind::CPU) cpus_[source.process].push_back(processor);
  };
  std::size_t& seen = lanes_seen_[source.process];
  if (seen == SIZE_MAX) {
    seen = 0;
    for (const ProcessorId processor : process.processors) {
      if (processor.kind() == ProcessorKind::CPU || processor.kind() == ProcessorKind::GPU)
        add(source.placed(processor));
    }
  }
  const auto on_own_node = [&](ProcessorId id) {
    return ProcessorId::make(source.node, id.kind(), id.index());
  };
  for (; seen < process.lanes.size(); ++seen) {
    RecordedLane lane = process.lanes[seen];
    if (lane.id.kind() == ProcessorKind::NONE) continue;
    const ProcessorId id = lane.id = on_own_node(lane.id);
    lane.name = valid_utf8(lane.name.substr(0, longest_lane_name));
    std::ranges::transform(lane.members, lane.members.begin(), on_own_node);
    lanes_.try_emplace(id, std::move(lane));
    if (id.kind() != ProcessorKind::GROUP) add(id);
  }
}

ProcessorId TrackLoader::placed(ProcessorId processor, const Source& source) const {
  const ProcessorId own = ProcessorId::make(source.node, processor.kind(), processor.index());
  return processor.index() >= first_thread_lane && is_named_lane(own) ? own : source.placed(processor);
}

Index TrackLoader::find_or_add(ProcessorId processor, Track::Group group) {
  return tracks_.find({processor.node(), group, 0, processor.id}, [&] {
    const std::optional<std::uint32_t> thread =
        is_named_lane(processor) ? std::nullopt : thread_of_lane(processor);
    const std::string name = thread
                                 ? fmt::format("thread {}", *thread)
                                 : name_without_node(processor) + (group == Track::DEVICE ? " device" : "");
    return Track{processor.kind() != ProcessorKind::NONE ? name : "callables", processor.node(), group,
                 processor};
  });
}

// A named lane of the kind GPU is a device's queue. A GPU processor of the runtime is a thread that feeds
// one.
Index TrackLoader::track_of(ProcessorId processor) {
  const bool is_queue = processor.kind() == ProcessorKind::GPU && is_named_lane(processor);
  return find_or_add(processor, is_queue ? Track::DEVICE : Track::PROCESSOR);
}

Index TrackLoader::channel_of(MemoryPair memories, NodeId node) {
  const MemoryId source = memories.first;
  const MemoryId target = memories.second;
  if (target.exists()) node = target.node();
  const auto name = [&](MemoryId memory) {
    return memory.node() == node ? name_without_node(memory) : profile_.name_of(memory);
  };
  const auto channel_name = [&]() -> std::string {
    if (!source.exists()) return target.exists() ? "into " + name(target) : "other transfers";
    if (!target.exists()) return "from " + name(source);
    // The track's own node is written before its name, so that node's memory comes first.
    return source.node() == node ? name(source) + " → " + name(target) : name(target) + " ← " + name(source);
  };
  return tracks_.find({node, Track::CHANNEL, source.id, target.id}, [&] {
    return Track{channel_name(), node, Track::CHANNEL};
  });
}

Index TrackLoader::placement_of(ProcessorId placement, const Source& source) {
  if (!placement.exists()) return none;
  const auto key = placement == ANY_LANE ? std::pair(ANY_LANE, source.process)
                                         : std::pair(placed(placement, source), none);
  return placements_.find(key, [] { return Placement(); });
}

// Only now is it known whether there are several nodes, and a lane may have been used before it was named.
void TrackLoader::name_tracks() {
  std::map<std::pair<NodeId, std::string>, int> uses;
  for (const Track& track : profile_.tracks) {
    if (!is_named_lane(track.processor)) uses[{track.node, track.name}] = 1;
  }
  for (Track& track : profile_.tracks) {
    const auto lane = lanes_.find(track.processor);
    if (lane == lanes_.end()) continue;
    if (!lane->second.name.empty()) track.name = lane->second.name;
    int& count = uses[{track.node, track.name}];
    if (++count == 1) continue;
    while (!uses.try_emplace({track.node, fmt::format("{} ({})", track.name, count)}, 1).second) ++count;
    track.name = fmt::format("{} ({})", track.name, count);
  }
  if (profile_.programs.size() == 1 && std::ranges::none_of(profile_.tracks, &Track::node)) return;
  for (Track& track : profile_.tracks)
    track.name = fmt::format("{} {}", profile_.name_of(track.node), track.name);
}

void TrackLoader::fill_placement(ProcessorId id, Index process, Placement& placement) const {
  const auto add_tracks = [&](const std::vector<ProcessorId>& members) {
    placement.processors = members;
    for (const ProcessorId member : members) {
      if (find(member) != none) placement.tracks.push_back(find(member));
    }
  };
  if (process != none) {
    placement = {Placement::ANY_PROCESSOR, "any processor"};
    return add_tracks(cpus_[process]);
  }
  const auto lane = lanes_.find(id);
  const bool has_name = lane != lanes_.end() && !lane->second.name.empty();
  placement = {id.kind() == ProcessorKind::GROUP ? Placement::GROUP : Placement::PINNED,
               has_name ? lane->second.name : name_without_node(id)};
  if (placement.type == Placement::GROUP) {
    if (lane != lanes_.end()) add_tracks(lane->second.members);
    if (has_name || placement.tracks.empty()) return;
    placement.name = profile_.tracks[placement.tracks.front()].name;
    if (const std::size_t others = placement.processors.size() - 1; others != 0)
      placement.name += " and " + counted(others, "other");
    return;
  }
  add_tracks({id});
  if (!placement.tracks.empty()) placement.name = profile_.tracks[placement.tracks.front()].name;
}

void TrackLoader::finish() {
  const std::vector<Index> rows = tracks_.sort();
  if (!std::ranges::is_sorted(rows)) {
    profile_.operations.change_each([&](Operation& operation) {
      if (operation.is_work()) operation.track = rows[operation.track];
    });
  }
  for (DeviceWork& work : profile_.device_work) work.track = rows[work.track];
  name_tracks();

  // A GPU processor's own track comes before that of its device.
  for (Index row = 0; row < profile_.tracks.size(); ++row) {
    if (profile_.tracks[row].group != Track::CHANNEL)
      by_processor_.try_emplace(profile_.tracks[row].processor, row);
  }
  for (const auto& [id, lane] : lanes_) {
    if (lane.thread && find(id) != none) by_thread_.try_emplace({id.node(), *lane.thread}, find(id));
  }
  for (const auto& [key, row] : placements_.rows())
    fill_placement(key.first, key.second, profile_.placements[row]);
  mark_placements_with_all_cpus();
}

void TrackLoader::mark_placements_with_all_cpus() {
  const auto is_cpu = [](ProcessorId processor) { return processor.kind() == ProcessorKind::CPU; };
  std::map<NodeId, std::size_t> cpus;
  for (const Track& track : profile_.tracks) cpus[track.node] += is_cpu(track.processor) ? 1 : 0;
  for (Placement& placement : profile_.placements) {
    const std::vector<ProcessorId>& members = placement.processors;
    if (placement.type == Placement::PINNED || members.empty() || !std::ranges::all_of(members, is_cpu))
      continue;
    placement.has_all_cpus =
        placement.type == Placement::ANY_PROCESSOR || members.size() == cpus[members.front().node()];
  }
}

Index TrackLoader::find(ProcessorId processor) const {
  const auto found = by_processor_.find(processor);
  return found != by_processor_.end() ? found->second : none;
}

Index TrackLoader::find_by_thread(NodeId node, std::uint32_t thread) const {
  const auto found = by_thread_.find({node, thread});
  return found != by_thread_.end() ? found->second : none;
}

}  // namespace debrief::analysis

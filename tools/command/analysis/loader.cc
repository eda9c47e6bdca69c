#include "analysis/loader.h"

#include <fmt/format.h>

#include <cmath>

#include "output/text.h"

using namespace debrief;
using namespace debrief::ProfilingMeasurements;

namespace {

constexpr Timestamp longest_run = Timestamp{1} << 57U;  // Over four years.
constexpr std::size_t most_idle_tracks = 16384;
constexpr std::size_t longest_reason = 2000;

std::string reason_for(int code, std::string_view details) {
  if (code == Faults::ERROR_POISONED_PRECONDITION) return "cancelled: its precondition was poisoned";
  if (code == Faults::ERROR_POISONED_EVENT) return "an event that it waited for was poisoned";
  std::string text = valid_utf8(std::string(details.substr(0, longest_reason)));
  if (code == Faults::ERROR_UNCAUGHT_EXCEPTION) return "threw: " + text;
  if (code == Faults::ERROR_CANCELLED) return text.empty() ? "cancelled" : "cancelled: " + text;
  if (code <= 0 && !text.empty()) return text;  // The runtime's own details are sentences.
  return fmt::format("error {}{}{}", code, text.empty() ? "" : ": ", text);
}

/// None if there are several.
MemoryId only_one(const std::vector<MemoryId>& memories) {
  const bool are_same =
      !memories.empty() && std::ranges::count(memories, memories[0]) == std::ssize(memories);
  return are_same ? memories[0] : MemoryId();
}

ProcessorId gpu_of(MemoryId memory) {
  return ProcessorId::make(memory.node(), ProcessorKind::GPU, memory.index());
}

}  // namespace

// Where a file does not tell its processes apart, they may be the same ones, and share their lanes.
Index Loader::program_for(const RecordedProcess& process) {
  std::vector<Program>& programs = profile_.programs;
  const std::uint32_t nodes = std::clamp<std::uint32_t>(process.nodes, 1, UINT16_MAX);
  if (const auto known = programs_.find({process.identity, process.node, process.nodes});
      known != programs_.end())
    return known->second;
  const std::uint32_t first = programs.empty() ? 0 : programs.back().first_node + programs.back().nodes;
  if (programs.empty() || process.identity != 0) {
    if (first + nodes > UINT16_MAX + 1U)
      throw LimitError("a recording of so many processes cannot be analysed");
    programs.push_back({static_cast<NodeId>(first), nodes});
  }
  programs.back().nodes = std::max(programs.back().nodes, nodes);
  return static_cast<Index>(programs.size() - 1);
}

Loader::Source Loader::begin_job(const RecordedProcess& process) {
  constexpr Key scatter = 0x9e3779b97f4a7c15;  // A host may number its jobs as it numbers its events.
  const Timestamp zero = process.zero_time.time_since_epoch().count();
  const Duration offset = elapsed(first_zero_time_.value_or(zero), zero).value_or(Duration());
  first_zero_time_ = first_zero_time_.value_or(zero);
  Source source;
  source.key_offset = profile_.processes.empty() ? 0 : process.job * scatter;
  source.time_offset = std::clamp<Timestamp>(offset.count(), -longest_run, longest_run);
  source.program = program_for(process);
  return source;
}

void Loader::begin(const RecordedProcess& process) {
  if (const auto known = sources_.find({process.job, process.node}); known != sources_.end()) {
    source_ = known->second;
  } else {
    const auto same_job = sources_.lower_bound({process.job, 0});
    const bool knows_job = same_job != sources_.end() && same_job->first.first == process.job;
    source_ = knows_job ? same_job->second : begin_job(process);
    source_.process = static_cast<Index>(profile_.processes.size());
    source_.node = static_cast<NodeId>(first_node() + process.node);
    source_.has_links = process.has_links;
    sources_[{process.job, process.node}] = source_;
    if (process.identity != 0) programs_[{process.identity, process.node, process.nodes}] = source_.program;
    profile_.processes.push_back(process);
    profile_.places.push_back(static_cast<const ProcessPlace&>(source_));
    profile_.one_in = std::max(profile_.one_in, process.one_in);
    for (const ProcessorId processor : process.processors) {  // So that one which stayed idle is shown.
      const bool does_tasks =
          processor.kind() == ProcessorKind::CPU || processor.kind() == ProcessorKind::GPU;
      if (does_tasks && profile_.tracks.size() < most_idle_tracks)
        track_of(placed(processor), Track::PROCESSOR);
    }
  }
  regions_.begin_chunk(source_.process, source_.node);
}

Timestamp Loader::time(Timestamp recorded) const {
  return recorded > -longest_run && recorded < longest_run ? recorded + source_.time_offset : never;
}

// Track names get their nodes at the end, when it is known whether there are several.
Index Loader::track_of(ProcessorId processor, Track::Group group) {
  return tracks_.find({processor.node(), group, 0, processor.id}, [&] {
    const std::string name = printed(ProcessorId::make(0, processor.kind(), processor.index()));
    return Track{
        processor.kind() != ProcessorKind::NONE ? name + (group == Track::GPU ? " device" : "") : "callables",
        processor.node(), group, processor};
  });
}

Index Loader::track_of(MemoryPair memories) {
  const auto [source, target] = memories;
  const NodeId node = target.exists() ? target.node() : source_.node;
  return tracks_.find({node, Track::CHANNEL, source.id, target.id}, [&, source = source, target = target] {
    const auto name = [&](MemoryId memory) {
      return memory.node() == node ? printed(MemoryId::make(0, memory.kind(), memory.index()))
                                   : profile_.name_of(memory);
    };
    if (!source.exists())
      return Track{target.exists() ? "into " + name(target) : "other transfers", node, Track::CHANNEL};
    if (!target.exists()) return Track{"from " + name(source), node, Track::CHANNEL};
    // The track's own node is written before its name, so that node's memory comes first.
    return Track{
        source.node() == node ? name(source) + " → " + name(target) : name(target) + " ← " + name(source),
        node, Track::CHANNEL};
  });
}

void Loader::set_times(Operation& operation, const ProfilingResponse& response) const {
  const OperationTimeline timeline = response.get<OperationTimeline>().value_or(OperationTimeline());
  operation.create = time(timeline.create_time);
  operation.ready = time(timeline.ready_time);
  operation.complete = time(timeline.complete_time);
  const Timestamp start = time(timeline.start_time);
  const Timestamp end = time(timeline.end_time) != never ? time(timeline.end_time) : operation.complete;
  if (operation.create == never) operation.create = operation.ready != never ? operation.ready : start;
  if (start != never && end != never) {
    operation.ready = std::max(operation.create, operation.ready != never ? operation.ready : start);
    operation.start = std::max(start, operation.ready);
    operation.end = std::max(end, operation.start);
    operation.complete = std::max(operation.complete, operation.end);
  }
}

void Loader::add(const ProfilingResponse& response) {
  Identity identity = response.get<Identity>().value_or(Identity{.name = "(unnamed)"});
  identity.name = valid_utf8(std::move(identity.name));
  profile_.clock_error =
      std::clamp<Timestamp>(response.clock_error().count(), profile_.clock_error, longest_run);
  const bool is_about_instance = response.has_measurement<InstanceStatus>();
  if (identity.kind == OperationKind::INSTANCE || is_about_instance)
    return add_instance(identity.name, response);
  if (profile_.operations.size() == none / 8) throw LimitError("a recording this large cannot be analysed");

  const auto index = static_cast<Index>(profile_.operations.size());
  Operation& operation = profile_.operations.emplace_back();
  set_times(operation, response);
  operation.event = key(response.get<OperationFinishEvent>().value_or(OperationFinishEvent()).finish_event);
  operation.creator = key(identity.creator);
  operation.precondition = key(identity.precondition);
  operation.process = source_.process;
  operation.kind = kinds_.find({identity.name, identity.kind}, [&] {
    return Kind{identity.name, identity.kind};
  });
  if (const auto status = response.get<OperationStatus>(); status && !status->succeeded()) {
    operation.failure =
        add_failure(identity.name, status->error_code, status->error_details.text(), operation.complete);
  }
  if (!operation.has_run()) return;
  if (identity.kind == OperationKind::TASK) add_task(index, response);
  if (identity.kind == OperationKind::TRANSFER) add_transfer(index, response);
  // Without links, this is all that is known of a merged or a user event.
  if (!source_.has_links && identity.enabler.exists() && identity.enabler != identity.precondition) {
    profile_.links.push_back(
        {operation.precondition, 0, key(identity.enabler), operation.ready, EventLink::MERGE});
  }
}

void Loader::add_task(Index index, const ProfilingResponse& response) {
  Operation& task = profile_.operations[index];
  const std::optional<OperationProcessorUsage> usage = response.get<OperationProcessorUsage>();
  const ProcessorId processor = usage && usage->proc.exists()
                                    ? placed(usage->proc)
                                    : ProcessorId::make(source_.node, ProcessorKind::NONE, 0);
  task.track = track_of(processor, Track::PROCESSOR);
  if (processor.kind() == ProcessorKind::GPU) add_device_work(index, processor, response);
  add_counters(index, response);

  const OperationEventWaits waits = response.get<OperationEventWaits>().value_or(OperationEventWaits());
  Timestamp resumed = task.start;
  for (const OperationEventWaits::WaitInterval& wait : waits.intervals) {
    const Timestamp from = std::clamp(time(wait.wait_start), resumed, task.end);
    resumed = std::clamp(time(wait.wait_end), from, task.end);
    profile_.blockages.push_back({index, from, resumed});
    if (!source_.has_links && task.event != 0)
      profile_.waits.push_back(
          {task.event, wait.wait_ready != never ? key(wait.wait_event) : 0, from, resumed});
  }
  // Only the sum of the later waits is known, so they stand as one.
  if (const Timestamp rest = std::min<Timestamp>(waits.unlisted_time.count(), task.end - resumed); rest > 0)
    profile_.blockages.push_back({index, resumed, resumed + rest});
}

void Loader::add_transfer(Index index, const ProfilingResponse& response) {
  Operation& transfer = profile_.operations[index];
  std::map<MemoryPair, std::uint64_t> parts;
  if (const auto info = response.get<OperationCopyInfo>()) {
    for (const OperationCopyInfo::InstInfo& entry : info->inst_info)
      parts[{placed(only_one(entry.src_memories)), placed(only_one(entry.dst_memories))}] += entry.bytes;
  } else if (const auto usage = response.get<OperationMemoryUsage>()) {
    parts[{placed(usage->source), placed(usage->target)}] = usage->size;
  }
  double all_bytes = 0;
  for (const auto& [memories, bytes] : parts) all_bytes += static_cast<double>(bytes);
  ProcessorId gpu;
  for (const auto& [memories, bytes] : parts) {
    Traffic& traffic = profile_.traffic[memories];
    ++traffic.count;
    traffic.bytes += bytes;
    const double share = all_bytes > 0 ? static_cast<double>(bytes) / all_bytes : 1;
    traffic.time += share * static_cast<double>(transfer.complete - transfer.start);
    for (const MemoryId memory : {memories.first, memories.second}) {
      if (memory.kind() == MemoryKind::GPU) gpu = gpu_of(memory);
    }
  }
  const auto largest = std::ranges::max_element(parts, {}, [](const auto& part) { return part.second; });
  transfer.track = track_of(largest != parts.end() ? largest->first : MemoryPair());
  if (gpu.exists()) add_device_work(index, gpu, response);
}

void Loader::add_device_work(Index index, ProcessorId gpu, const ProfilingResponse& response) {
  const Operation& operation = profile_.operations[index];
  Kind& kind = profile_.kinds[operation.kind];
  const auto add_piece = [&](const std::string& name, Timestamp start, Timestamp end) {
    if (time(start) == never || time(end) == never) return;
    const Timestamp from = std::clamp(time(start), operation.start, operation.complete);
    const Timestamp to = std::clamp(time(end), from, operation.complete);
    profile_.device_work.push_back(
        {index, track_of(gpu, Track::GPU), device_names_.find(name, [&] { return name; }), from, to});
    kind.gpu_time += static_cast<double>(to - from);
  };
  if (const auto listed = response.get<OperationGpuActivities>()) {
    for (const OperationGpuActivities::Activity& activity : listed->activities) {
      add_piece(activity.name.empty() ? kind.name : valid_utf8(activity.name), activity.start_time,
                activity.end_time);
    }
  } else if (const auto timeline = response.get<OperationTimelineGPU>()) {
    add_piece(kind.name, timeline->start_time, timeline->end_time);
  }
}

void Loader::add_counters(Index index, const ProfilingResponse& response) {
  const Index kind = profile_.operations[index].kind;
  const auto add_value = [&](const std::string& given_name, std::optional<double> value) -> Counter& {
    const std::string name = valid_utf8(given_name);
    const Index row = counters_.find({kind, name}, [&] { return Counter{kind, name}; });
    Counter& counter = profile_.counters[row];
    ++(value ? counter.counted : counter.uncounted);
    counter.total += value.value_or(0);
    if (value) profile_.counter_values.push_back({index, row, *value});
    return counter;
  };
  if (const auto counters = response.get<OperationCounters>()) {
    for (const OperationCounters::Count& count : counters->counts) {
      Counter& counter = add_value(count.event, count.value);
      if (count.status == CountStatus::ESTIMATE) ++counter.estimated;
      if (!count.value) counter.reason = printed(count.status);
    }
  }
  if (const auto named = response.get<OperationNamedNumbers>()) {
    for (const auto& [name, value] : named->numbers) {
      Counter& counter = add_value(name, std::isfinite(value) ? std::optional(value) : std::nullopt);
      if (!std::isfinite(value)) counter.reason = "it is not a finite number";
    }
  }
}

void Loader::add_instance(const std::string& name, const ProfilingResponse& response) {
  const InstanceTimeline timeline = response.get<InstanceTimeline>().value_or(InstanceTimeline());
  const InstanceStatus status =
      response.get<InstanceStatus>().value_or(InstanceStatus{InstanceStatus::ALLOCATED});
  if (status.result != InstanceStatus::ALLOCATED && status.result != InstanceStatus::DESTROYED_SUCCESSFULLY) {
    const std::string details =
        status.error_details.empty() ? printed(status) : std::string(status.error_details.text());
    add_failure(name, status.error_code, details, time(timeline.create_time));
  }
  const std::optional<InstanceMemoryUsage> usage = response.get<InstanceMemoryUsage>();
  const Timestamp ready = time(timeline.ready_time);
  if (!usage || ready == never || usage->bytes >= std::size_t{1} << 48U) return;
  MemoryUse& use = profile_.memories[placed(usage->memory)];
  ++use.instances;
  const auto bytes = static_cast<std::int64_t>(usage->bytes);
  use.levels.push_back({ready, bytes});  // Changes for now, which `finish` sums.
  if (const Timestamp deleted = time(timeline.delete_time); deleted != never)
    use.levels.push_back({std::max(deleted, ready + 1), -bytes});
}

Index Loader::add_failure(const std::string& name, int code, std::string_view details, Timestamp when) {
  const std::string reason = reason_for(code, details);
  const bool is_consequence =
      code == Faults::ERROR_POISONED_PRECONDITION || code == Faults::ERROR_POISONED_EVENT;
  const Index row = failures_.find({name, reason}, [&] { return Failure{name, reason, is_consequence}; });
  Failure& failure = profile_.failures[row];
  ++failure.count;
  if (when != never && (failure.first == never || when < failure.first)) failure.first = when;
  if (code == Faults::ERROR_NODE_LOST) ++profile_.lost;
  return row;
}

void Loader::add(const EventLink& link) {
  const Key task = link.task.exists() ? key(link.task) : WaitLink::outside(source_.node);
  const Timestamp when = time(link.time);
  if (when == never || time(link.since) == never) return;
  if (link.kind == EventLink::WAIT || link.kind == EventLink::DRAIN) {
    const Key after =
        link.kind == EventLink::DRAIN ? WaitLink::everything_of(source_.program) : key(link.after);
    return profile_.waits.push_back({task, after, std::min(time(link.since), when), when});
  }
  const bool has_task = link.kind == EventLink::TRIGGER || link.kind == EventLink::ARRIVAL ||
                        link.kind == EventLink::POISON || link.kind == EventLink::CALLBACK;
  profile_.links.push_back({key(link.event), key(link.after), has_task ? task : 0, when, link.kind});
}

void Loader::add(const RegionEvent& event) {
  if (time(event.start) == never || time(event.end) == never || event.start > event.end) {
    ++profile_.regions.incredible;
  } else {
    regions_.add(event, time(event.start), time(event.end));
  }
}

void Loader::finish() {
  const std::vector<Index> places = tracks_.sort();
  for (Operation& operation : profile_.operations) {
    if (operation.is_work()) operation.track = places[operation.track];
  }
  for (DeviceWork& work : profile_.device_work) work.track = places[work.track];
  if (profile_.programs.size() > 1 || std::ranges::any_of(profile_.tracks, &Track::node)) {
    for (Track& track : profile_.tracks)
      track.name = fmt::format("{} {}", profile_.name_of(track.node), track.name);
  }
  for (auto& [memory, use] : profile_.memories) {
    // Room that is freed and taken at the same moment is not held twice.
    std::ranges::sort(use.levels, {},
                      [](MemoryUse::Level change) { return std::pair(change.from, change.bytes); });
    std::int64_t bytes = 0;
    for (MemoryUse::Level& level : use.levels)
      bytes = level.bytes = std::min(bytes + level.bytes, INT64_MAX / 2);
  }
  regions_.finish(profile_);
  count_from_first_launch();
  put_programs_in_sequence();
}

/// A program that began after another had ended is taken to have waited for it, as in a script.
void Loader::put_programs_in_sequence() {
  if (profile_.programs.size() == 1) return;
  std::vector<Timestamp> starts(profile_.programs.size(), never);
  std::vector<std::pair<Timestamp, Index>> ends(starts.size(), {never, none});
  for (const Operation& operation : profile_.operations) {
    if (!operation.is_work()) continue;
    const Index program = profile_.places[operation.process].program;
    starts[program] =
        starts[program] != never ? std::min(starts[program], operation.create) : operation.create;
    ends[program] = std::max(ends[program], {operation.complete, program});
  }
  std::ranges::sort(ends);
  for (const ProcessPlace& place : profile_.places) {
    const Timestamp start = starts[place.program];
    const auto later = std::ranges::lower_bound(ends, std::pair(start, Index{0}));
    if (later == ends.begin() || std::prev(later)->first == never) continue;
    const auto [end, program] = *std::prev(later);
    profile_.waits.push_back({WaitLink::outside(place.node), WaitLink::everything_of(program), 0, end});
  }
}

void Loader::count_from_first_launch() {
  std::optional<Timestamp> first;
  Timestamp last = never;
  for (const Operation& operation : profile_.operations) {
    if (operation.create == never || profile_.kinds[operation.kind].type == OperationKind::BARRIER_PHASE)
      continue;
    first = std::min(first.value_or(operation.create), operation.create);
    if (operation.is_work()) last = std::max(last, operation.complete);
  }
  if (last == never) {  // Nothing has run, so instances are all that there is to show.
    for (const auto& [memory, use] : profile_.memories) {
      first = std::min(first.value_or(use.levels.front().from), use.levels.front().from);
      last = std::max(last, use.levels.back().from);
    }
  }
  const auto include = [&](Timestamp from, Timestamp to) {
    first = std::min(first.value_or(from), from);
    last = std::max(last, to);
  };
  for (const RegionSpan& span : profile_.regions.spans) include(span.from, span.to);
  for (const RegionPoint& point : profile_.regions.points) include(point.time, point.time);
  profile_.elapsed = first && last != never ? last - *first : 0;
  count_from(first.value_or(0));
}

void Loader::count_from(Timestamp origin) {
  const auto shift = [origin, end = profile_.elapsed](auto&... times) {
    ((times = times == never ? never : std::clamp<Timestamp>(times - origin, 0, end)), ...);
  };
  for (Operation& each : profile_.operations)
    shift(each.create, each.ready, each.start, each.end, each.complete);
  for (Blockage& blockage : profile_.blockages) shift(blockage.from, blockage.to);
  for (DeviceWork& work : profile_.device_work) shift(work.from, work.to);
  for (RegionSpan& span : profile_.regions.spans) shift(span.from, span.to);
  for (RegionPoint& point : profile_.regions.points) shift(point.time);
  for (Failure& failure : profile_.failures) shift(failure.first);
  for (WaitLink& wait : profile_.waits) shift(wait.since, wait.until);
  for (OrderLink& link : profile_.links) shift(link.time);
  for (auto& [memory, use] : profile_.memories) {
    for (MemoryUse::Level& level : use.levels) shift(level.from);
  }
}

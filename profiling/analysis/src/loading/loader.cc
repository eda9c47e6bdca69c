#include "loading/loader.h"

#include <debrief/analysis/text.h>

#include <cmath>

#include "helpers.h"
#include "loading/suspensions.h"
#include "loading/time_base.h"

namespace debrief::analysis {

using namespace ProfilingMeasurements;

namespace {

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

/// The memory, if all are the same one, and otherwise none.
MemoryId only_one(const std::vector<MemoryId>& memories) {
  const bool are_same =
      !memories.empty() && std::ranges::count(memories, memories[0]) == std::ssize(memories);
  return are_same ? memories[0] : MemoryId();
}

ProcessorId gpu_of(MemoryId memory) {
  return ProcessorId::make(memory.node(), ProcessorKind::GPU, memory.index());
}

}  // namespace

void Loader::begin(const RecordedProcess& process) {
  source_ = placer_.place(process);
  tracks_.add_lanes(process, source_);
  regions_.begin_chunk(source_);
  if (!with_dependencies_) dependencies_ = {};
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
  OperationIdentity identity =
      response.get<OperationIdentity>().value_or(OperationIdentity{.name = "(unnamed)"});
  identity.name = valid_utf8(std::move(identity.name));
  profile_.clock_error = std::clamp(response.clock_error(), profile_.clock_error, Duration(longest_run));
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
    profile_.failed_operations.push_back(
        {index,
         add_failure(identity.name, status->error_code, status->error_details.text(), operation.complete)});
  }
  operation.placement = tracks_.placement_of(identity.placement, source_);
  if (!source_.knows_dependencies || identity.precondition == UNKNOWN_EVENT)
    profile_.knows_dependencies = false;
  if (!operation.has_run()) return;
  if (identity.kind == OperationKind::TASK) add_task(index, response);
  if (identity.kind == OperationKind::TRANSFER) add_transfer(index, response);
  // Without links, this is all that is known of a merged or a user event.
  if (!source_.has_links && identity.enabler.exists() && identity.enabler != identity.precondition) {
    dependencies_.links.push_back(
        {operation.precondition, 0, key(identity.enabler), operation.ready, EventLink::MERGE});
  }
}

void Loader::add_task(Index index, const ProfilingResponse& response) {
  const std::optional<OperationProcessorUsage> usage = response.get<OperationProcessorUsage>();
  const ProcessorId processor = usage && usage->proc.exists()
                                    ? tracks_.placed(usage->proc, source_)
                                    : ProcessorId::make(source_.node, ProcessorKind::NONE, 0);
  const bool is_named_lane = tracks_.is_named_lane(processor);
  profile_.operations[index].track = tracks_.track_of(processor);
  // On a named lane of that kind, the operation is itself the device's work.
  if (processor.kind() == ProcessorKind::GPU && !is_named_lane) add_device_work(index, processor, response);
  add_counters(index, response);
  if (const auto waits = response.get<OperationEventWaits>())
    add_suspensions(profile_, *waits, source_, is_named_lane, dependencies_.waits);
}

void Loader::add_transfer(Index index, const ProfilingResponse& response) {
  Operation& transfer = profile_.operations[index];
  std::map<TrackLoader::MemoryPair, std::uint64_t> parts;
  if (const auto info = response.get<OperationCopyInfo>()) {
    for (const OperationCopyInfo::InstInfo& entry : info->inst_info)
      parts[{source_.placed(only_one(entry.src_memories)), source_.placed(only_one(entry.dst_memories))}] +=
          entry.bytes;
  } else if (const auto usage = response.get<OperationMemoryUsage>()) {
    parts[{source_.placed(usage->source), source_.placed(usage->target)}] = usage->size;
  }
  double all_bytes = 0;
  for (const auto& [memories, bytes] : parts) all_bytes += static_cast<double>(bytes);
  ProcessorId gpu;
  for (const auto& [memories, bytes] : parts) {
    Traffic& traffic = profile_.traffic[memories];
    ++traffic.count;
    traffic.bytes += bytes;
    const double share = all_bytes > 0 ? static_cast<double>(bytes) / all_bytes : 1;
    traffic.time += share * TotalDuration(Duration(transfer.complete - transfer.start));
    for (const MemoryId memory : {memories.first, memories.second}) {
      if (memory.kind() == MemoryKind::GPU) gpu = gpu_of(memory);
    }
  }
  const auto largest = std::ranges::max_element(parts, {}, [](const auto& part) { return part.second; });
  transfer.track =
      tracks_.channel_of(largest != parts.end() ? largest->first : TrackLoader::MemoryPair(), source_.node);
  if (gpu.exists()) add_device_work(index, gpu, response);
}

void Loader::add_device_work(Index index, ProcessorId gpu, const ProfilingResponse& response) {
  const Operation& operation = profile_.operations[index];
  const Kind& kind = profile_.kinds[operation.kind];
  const auto add_piece = [&](const std::string& name, Timestamp start, Timestamp end) {
    if (time(start) == never || time(end) == never) return;
    const Timestamp from = std::clamp(time(start), operation.start, operation.complete);
    const Timestamp to = std::clamp(time(end), from, operation.complete);
    profile_.device_work.push_back(
        {index, tracks_.device_track_of(gpu), device_work_names_.find(name, [&] { return name; }), from, to});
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
  const auto add_value = [&](const std::string& given_name, std::optional<double> value) -> KindCounter& {
    const std::string name = valid_utf8(given_name);
    const Index row = counters_.find({kind, name}, [&] { return KindCounter{kind, name}; });
    KindCounter& counter = profile_.counters[row];
    ++(value ? counter.counted : counter.uncounted);
    counter.total += value.value_or(0);
    if (value) profile_.counter_values.push_back({index, row, *value});
    return counter;
  };
  if (const auto counters = response.get<OperationCounters>()) {
    for (const OperationCounters::Count& count : counters->counts) {
      KindCounter& counter = add_value(count.event, count.value);
      if (count.status == CountStatus::ESTIMATE) ++counter.estimated;
      if (!count.value) counter.reason = text_of(count.status);
    }
  }
  if (const auto named = response.get<OperationNamedNumbers>()) {
    for (const auto& [name, value] : named->numbers) {
      KindCounter& counter = add_value(name, std::isfinite(value) ? std::optional(value) : std::nullopt);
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
        status.error_details.empty() ? text_of(status) : std::string(status.error_details.text());
    add_failure(name, status.error_code, details, time(timeline.create_time));
  }
  const std::optional<InstanceMemoryUsage> usage = response.get<InstanceMemoryUsage>();
  const Timestamp ready = time(timeline.ready_time);
  if (!usage || ready == never || usage->bytes >= std::size_t{1} << 48U) return;
  MemoryUse& use = profile_.memories[source_.placed(usage->memory)];
  ++use.instances;
  const auto bytes = static_cast<std::int64_t>(usage->bytes);
  use.levels.push_back({ready, bytes});  // These are changes until `sum_memory_levels`.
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
  if (when != never && (!failure.first || when < *failure.first)) failure.first = when;
  if (code == Faults::ERROR_NODE_LOST) ++profile_.lost;
  return row;
}

void Loader::add(const EventLink& link) {
  if (link.kind == EventLink::MERGE && link.after == UNKNOWN_EVENT) profile_.knows_dependencies = false;
  const EventKey task = link.task.exists() ? key(link.task) : RecordedWait::outside(source_.node);
  const Timestamp when = time(link.time);
  if (when == never || time(link.since) == never) return;
  if (link.kind == EventLink::WAIT || link.kind == EventLink::DRAIN) {
    const EventKey after =
        link.kind == EventLink::DRAIN ? RecordedWait::everything_of(source_.program) : key(link.after);
    return dependencies_.waits.push_back({task, after, std::min(time(link.since), when), when});
  }
  const bool has_task = link.kind == EventLink::TRIGGER || link.kind == EventLink::ARRIVAL ||
                        link.kind == EventLink::POISON || link.kind == EventLink::CALLBACK;
  dependencies_.links.push_back({key(link.event), key(link.after), has_task ? task : 0, when, link.kind});
}

void Loader::add(const RegionEvent& event) {
  if (time(event.start) == never || time(event.end) == never || event.start > event.end) {
    ++profile_.regions.invalid_times;
  } else {
    regions_.add(event, time(event.start), time(event.end));
  }
}

std::size_t Loader::row_count() const {
  return profile_.operations.size() + dependencies_.links.size() + dependencies_.waits.size() +
         profile_.suspensions.size() + profile_.device_work.size() + profile_.counter_values.size() +
         profile_.regions.spans.size() + profile_.regions.points.size();
}

void Loader::sum_memory_levels() {
  for (auto& [memory, use] : profile_.memories) {
    // Frees sort before allocations, so that room which changes hands at one moment is not held twice.
    std::ranges::sort(use.levels, {},
                      [](MemoryUse::Level change) { return std::pair(change.from, change.bytes); });
    std::int64_t bytes = 0;
    for (MemoryUse::Level& level : use.levels)
      bytes = level.bytes = std::min(bytes + level.bytes, INT64_MAX / 2);
  }
}

void Loader::finish() {
  tracks_.finish();
  regions_.finish(profile_, tracks_);
  sum_memory_levels();
  count_from_start(profile_, dependencies_);
  if (!with_dependencies_) return;
  put_programs_in_sequence(profile_, dependencies_.waits);
  profile_.dependencies = std::make_shared<const detail::DependencyTables>(
      resolve_dependencies(profile_, std::move(dependencies_)));
}

}  // namespace debrief::analysis

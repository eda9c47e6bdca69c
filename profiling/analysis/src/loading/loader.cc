#include "loading/loader.h"

#include <debrief/analysis/text.h>
#include <debrief/profiling/host/responses.h>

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
  if (asked_window_ && !window_) window_.emplace(*asked_window_, profile_);
  // A process that lived outside the window has no lanes in it, unless an operation shows otherwise.
  const Timestamp last = time(process.last_time);
  const bool is_absent =
      window_ && (time(process.start_time) > window_->to || (last != never && last < window_->from));
  without_lanes_ = is_absent ? &process : nullptr;
  if (!is_absent) tracks_.add_lanes(process, source_);
  regions_.begin_chunk(source_);
  if (process.start_time != INVALID_TIMESTAMP) profile_.has_off_cpu_times = true;
}

bool Loader::is_wanted(const OperationTimeline& timeline) const {
  if (!window_) return true;
  Operation times;
  set_times(times, timeline);
  return window_->overlaps(times);
}

Operation Loader::make_operation(const std::string& name, OperationKind type,
                                 const OperationTimeline& timeline, const OperationLaunch& launch,
                                 const OperationTags& tags) {
  if (profile_.operations.size() == none / 8) throw LimitError("a recording this large cannot be analysed");
  if (without_lanes_ != nullptr) tracks_.add_lanes(*std::exchange(without_lanes_, nullptr), source_);
  Operation operation;
  set_times(operation, timeline);
  labels_.label(operation, name, type, launch, tags);
  operation.process = source_.process;
  operation.placement = tracks_.placement_of(launch.placement, source_);
  return operation;
}

void Loader::set_times(Operation& operation, const OperationTimeline& timeline) const {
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

void Loader::add(const DecodedResponse& decoded) {
  if (decoded.label == nullptr) throw DecodeError("the response could not be decoded");
  const auto& [name, type, launch] = *decoded.label;
  profile_.clock_error = std::clamp(decoded.clock_error, profile_.clock_error, Duration(longest_run));
  std::optional<ProfilingResponse> rest;
  if (!decoded.rest.empty()) rest = hosting::view_own_response(decoded.rest);
  if (rest && (type == OperationKind::INSTANCE || rest->has_measurement<InstanceStatus>()))
    return add_instance(name, *rest);

  if (type == OperationKind::CALLBACK) throw DecodeError("no response is about a callback");
  if (!is_wanted(decoded.timeline)) return;
  const auto index = static_cast<Index>(profile_.operations.size());
  Operation operation =
      make_operation(name, type, decoded.timeline, launch,
                     rest ? rest->get<OperationTags>().value_or(OperationTags()) : OperationTags());
  operation.event = key(decoded.event);
  operation.creator = key(decoded.creator);
  operation.precondition = key(decoded.precondition);
  const bool is_task = type == OperationKind::TASK && operation.has_run();
  const ProcessorId processor = is_task ? processor_of_task(decoded.processor) : ProcessorId();
  if (is_task) operation.track = tracks_.track_of(processor);
  profile_.operations.push_back(operation);
  if (!source_.knows_dependencies || decoded.precondition == UNKNOWN_EVENT)
    profile_.knows_dependencies = false;

  if (rest) {
    if (const auto status = rest->get<OperationStatus>();
        status && !status->succeeded() && counts(operation)) {
      profile_.failed_operations.push_back(
          {index, add_failure(name, status->error_code, status->error_details.text(), operation.complete)});
    }
    if (is_task) add_rest_of_task(index, processor, *rest);
    if (type == OperationKind::TRANSFER && operation.has_run()) add_transfer(index, *rest);
  }
  // Without links, this is all that is known of a merged or a user event.
  if (with_dependencies_ && !source_.has_links && operation.has_run() && decoded.enabler.exists() &&
      decoded.enabler != decoded.precondition) {
    dependencies_.links.push_back(
        {operation.precondition, 0, key(decoded.enabler), operation.ready, EventLink::MERGE});
  }
}

ProcessorId Loader::processor_of_task(ProcessorId recorded) {
  const ProcessorId processor = recorded.exists() ? tracks_.placed(recorded, source_)
                                                  : ProcessorId::make(source_.node, ProcessorKind::NONE, 0);
  // Only a wrapped callable of release 1.0.0 has none, and nobody knows what that depends on.
  if (processor.kind() == ProcessorKind::NONE) profile_.knows_dependencies = false;
  return processor;
}

// `decode_response` passes the response on only if it has one of the measurements that this reads.
void Loader::add_rest_of_task(Index index, ProcessorId processor, const ProfilingResponse& response) {
  const bool is_named_lane = tracks_.is_named_lane(processor);
  // On a named lane of that kind, the operation is itself the device's work.
  if (processor.kind() == ProcessorKind::GPU && !is_named_lane) add_device_work(index, processor, response);
  if (counts(profile_.operations[index])) add_counters(index, response);
  if (const auto waits = response.get<OperationEventWaits>())
    add_suspensions(profile_, *waits, source_, is_named_lane, dependencies_.waits);
  if (const auto off_cpu = response.get<OperationOffCpu>(); off_cpu && *off_cpu != OperationOffCpu()) {
    const Duration running = std::max(profile_.running_time(index).value_or(Duration()), Duration());
    const Duration for_locks = std::clamp(off_cpu->for_locks, Duration(), running);
    const Duration asleep = std::clamp(off_cpu->asleep, for_locks, running);
    profile_.off_cpu_times.push_back(
        {index, asleep, std::clamp(off_cpu->preempted, Duration(), running - asleep), for_locks});
    profile_.has_off_cpu_times = true;
  }
}

void Loader::add_transfer(Index index, const ProfilingResponse& response) {
  Operation transfer = profile_.operations[index];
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
    for (const MemoryId memory : {memories.first, memories.second}) {
      if (memory.kind() == MemoryKind::GPU) gpu = gpu_of(memory);
    }
    if (!counts(transfer)) continue;
    Traffic& traffic = profile_.traffic[memories];
    ++traffic.count;
    traffic.bytes += bytes;
    const double share = all_bytes > 0 ? static_cast<double>(bytes) / all_bytes : 1;
    traffic.time += share * TotalDuration(Duration(transfer.complete - transfer.start));
  }
  if (const auto usage = response.get<OperationProcessorUsage>(); usage && usage->proc.exists()) {
    transfer.track = tracks_.track_of(tracks_.placed(usage->proc, source_));
  } else {
    const auto largest = std::ranges::max_element(parts, {}, [](const auto& part) { return part.second; });
    transfer.track =
        tracks_.channel_of(largest != parts.end() ? largest->first : TrackLoader::MemoryPair(), source_.node);
  }
  profile_.operations.replace_back(transfer);
  if (gpu.exists()) add_device_work(index, gpu, response);
}

void Loader::add_device_work(Index index, ProcessorId gpu, const ProfilingResponse& response) {
  const Operation& operation = profile_.operations[index];
  const Kind& kind = profile_.kinds[operation.kind];
  const auto add_piece = [&](const std::string& name, Timestamp start, Timestamp end) {
    if (time(start) == never || time(end) == never) return;
    const Timestamp from = std::clamp(time(start), operation.start, operation.complete);
    const Timestamp to = std::clamp(time(end), from, operation.complete);
    if (window_ && !window_->overlaps(from, to)) return;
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
      if (!count.value) counter.reason = printed(count.status);
    }
  }
  if (const auto named = response.get<OperationNamedNumbers>()) {
    for (const auto& [name, value] : named->numbers) {
      KindCounter& counter = add_value(name, std::isfinite(value) ? std::optional(value) : std::nullopt);
      counter.is_named_number = true;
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
    if (!window_ || window_->holds(time(timeline.create_time)))
      add_failure(name, status.error_code, details, time(timeline.create_time));
  }
  const std::optional<InstanceMemoryUsage> usage = response.get<InstanceMemoryUsage>();
  const Timestamp ready = time(timeline.ready_time);
  if (!usage || ready == never || usage->bytes >= std::size_t{1} << 48U) return;
  const Timestamp deleted = time(timeline.delete_time);
  if (window_ && !window_->overlaps(ready, deleted != never ? deleted : INT64_MAX)) return;
  MemoryUse& use = profile_.memories[source_.placed(usage->memory)];
  ++use.instances;
  const auto bytes = static_cast<std::int64_t>(usage->bytes);
  use.levels.push_back({ready, bytes});  // These are changes until `sum_memory_levels`.
  if (deleted != never) use.levels.push_back({std::max(deleted, ready + 1), -bytes});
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

EventKey Loader::actor_of(const EventLink& link) {
  if (link.callback != 0) return source_.key_of_call(link.callback);
  return link.task.exists()
             ? key(link.task)
             : outside_threads_.key_of(source_, link.thread, time(link.since != 0 ? link.since : link.time));
}

void Loader::add(const EventLink& link) {
  if (link.kind == EventLink::MERGE && link.after == UNKNOWN_EVENT) profile_.knows_dependencies = false;
  const Timestamp when = time(link.time);
  const Timestamp since = std::min(time(link.since), when);
  if (since == never) return;
  RecordedLink recorded{key(link.event), key(link.after), 0, when, link.kind};
  switch (link.kind) {
    case EventLink::CALLBACK_WAIT:
      if (since != when) suspended_by_links_.insert(actor_of(link));
      [[fallthrough]];
    case EventLink::WAIT:
      return dependencies_.waits.push_back({actor_of(link), recorded.after, since, when});
    case EventLink::DRAIN:
      return dependencies_.waits.push_back(
          {actor_of(link), RecordedWait::everything_of(source_.program), since, when});
    case EventLink::THREAD_ASLEEP:
      return outside_threads_.add_sleep(source_, actor_of(link), since, when, link.asleep);
    case EventLink::CALLBACK:
      recorded.after = link.callback != 0 ? actor_of(link) : 0;
      recorded.task = key(link.task);
      break;
    case EventLink::TRIGGER:
    case EventLink::ARRIVAL:
    case EventLink::POISON:
    case EventLink::THREAD_LAUNCH:
      recorded.task = actor_of(link);
      break;
    case EventLink::MERGE:
    case EventLink::STEP:
    case EventLink::LAST_STEP:
    case EventLink::NEXT_PHASE:
      break;
  }
  if (with_dependencies_) dependencies_.links.push_back(recorded);
}

void Loader::add(const RecordedCallback& call) {
  if (time(call.start) == never || time(call.end) == never) return;
  const OperationTimeline timeline{call.queued, call.queued, call.start, call.end, call.end};
  if (!is_wanted(timeline)) return;
  Operation operation = make_operation(valid_utf8(call.name), OperationKind::CALLBACK, timeline,
                                       {.placement = call.placement, .priority = call.priority}, {});
  operation.event = source_.key_of_call(call.id);
  operation.creator = key(call.subject);
  operation.track = tracks_.track_of(tracks_.placed(call.processor, source_));
  profile_.operations.push_back(operation);
}

void Loader::add_unfinished(const RunningOperation& running, Timestamp seen) {
  const OperationTimeline timeline{running.create_time, running.ready_time, running.start_time, seen, seen};
  if (!is_wanted(timeline) || (window_ && time(running.start_time) > window_->to)) return;
  const auto index = static_cast<Index>(profile_.operations.size());
  Operation operation =
      make_operation(valid_utf8(running.name), running.kind, timeline, running.launch, running.tags);
  operation.event = running.callback != 0 ? source_.key_of_call(running.callback) : key(running.event);
  operation.creator = key(running.creator);
  operation.precondition = key(running.precondition);
  const bool is_on_channel =
      running.kind == OperationKind::TRANSFER && running.processor.kind() != ProcessorKind::CPU;
  operation.track = is_on_channel ? tracks_.channel_of({}, source_.node)
                                  : tracks_.track_of(tracks_.placed(running.processor, source_));
  profile_.operations.push_back(operation);
  if (!source_.knows_dependencies || running.precondition == UNKNOWN_EVENT)
    profile_.knows_dependencies = false;
  const Timestamp since = time(running.blocked_since);
  profile_.unfinished.push_back(
      {index, since != never ? std::clamp(since, operation.start, operation.end) : never});
  suspended_by_links_.insert(operation.event);
  if (since != never)
    dependencies_.waits.push_back(
        {operation.event, 0, profile_.unfinished.back().blocked_since, operation.end});
}

// A list is written again at once if it changes, and now and then for as long as its process lives.
Timestamp Loader::last_seen(const RecordedProcess& process) const {
  constexpr Duration longest_silence = RunningList::longest_pause + std::chrono::seconds(1);
  if (!window_) return process.running.time;
  const Timestamp seen = time(process.last_time) != never ? std::max(process.running.time, process.last_time)
                                                          : process.running.time;
  const Timestamp silence = window_->to - time(seen);
  const bool goes_on =
      window_->is_live && !process.has_ended && silence > 0 && silence < longest_silence.count();
  return goes_on && time(seen + silence) != never ? seen + silence : seen;
}

void Loader::add_unfinished() {
  std::map<EventKey, std::pair<const RecordedProcess*, const RunningOperation*>> listed;
  for (const RecordedProcess& process : profile_.processes) {
    source_ = placer_.place(process);
    for (const RunningOperation& each : process.running.operations) {
      if (time(each.start_time) == never || time(process.running.time) == never) continue;
      listed[each.callback != 0 ? source_.key_of_call(each.callback) : key(each.event)] = {&process, &each};
    }
  }
  if (listed.empty()) return;
  for (const Operation& operation : profile_.operations)
    listed.erase(operation.event);  // It has ended since.
  for (const auto& [event, where] : listed) {
    begin(*where.first);
    add_unfinished(*where.second, last_seen(*where.first));
  }
}

void Loader::add(const RegionEvent& event) {
  if (time(event.start) == never || time(event.end) == never || event.start > event.end) {
    ++profile_.regions.invalid_times;
  } else {
    regions_.add(event, time(event.start), time(event.end), window_);
  }
}

// Each real row takes some bytes of the file, if only for its times.
void Loader::check_size(std::uint64_t file_bytes) const {
  const std::size_t rows =
      profile_.operations.size() + dependencies_.links.size() + dependencies_.waits.size() +
      profile_.suspensions.size() + profile_.device_work.size() + profile_.counter_values.size() +
      profile_.tags.size() + profile_.regions.spans.size() + profile_.regions.points.size();
  if (rows > 1'000'000 + 8 * file_bytes)
    throw DecodeError(fmt::format("{:?} unpacks to more than any real run of its size could", profile_.path));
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
  // A process that is idle in the window writes nothing there, but has its lanes.
  for (const RecordedProcess& process : profile_.processes) {
    if (!window_ || process.has_ended) continue;
    const Source& source = placer_.place(process);
    if (source.time(process.start_time) <= window_->to) tracks_.add_lanes(process, source);
  }
  add_unfinished();
  add_suspensions_from_waits(profile_, suspended_by_links_, dependencies_.waits);
  if (with_dependencies_) outside_threads_.add_waits(profile_, dependencies_.waits);
  tracks_.finish();
  if (window_) cut_to_window(profile_, *window_);
  regions_.finish(profile_, tracks_);
  sum_memory_levels();
  if (!window_) find_life(profile_, placer_);
  count_from_start(profile_, dependencies_,
                   window_ ? std::optional(Window{window_->from, window_->to}) : std::nullopt);
  if (!with_dependencies_) return;
  put_programs_in_sequence(profile_, dependencies_.waits);
  profile_.dependencies = std::make_shared<const detail::DependencyTables>(
      resolve_dependencies(profile_, std::move(dependencies_)));
}

}  // namespace debrief::analysis

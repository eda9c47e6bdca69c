#include "command/script.h"

#include <algorithm>

namespace {

ProcessorId cpu(std::uint32_t index) { return ProcessorId::make(0, ProcessorKind::CPU, index); }

RecorderHost host_with(std::uint32_t cpus) {
  RecorderHost host{.has_links = true};
  for (std::uint32_t index = 0; index < cpus; ++index) host.processors.push_back(cpu(index));
  return host;
}

}  // namespace

Script::Script(std::uint32_t cpus) : Script(host_with(cpus)) {}

Script::Script(const RecorderHost& host, const Script* beside)
    : file_(beside != nullptr ? beside->file_ : scratch / "run.debrief"),
      recorder_(file_, {.append = beside != nullptr, .host = host}) {}

template <class... Measurements>
void Script::respond(const Measurements&... measurements) {
  const ProfilingRequestSet requests = Recorder::requests();
  ProfilingMeasurementCollection collection(recorder_);
  collection.import_requests(requests);
  (collection.add_measurement(measurements, false), ...);
  collection.send_responses();
}

EventId Script::add(const ScriptedTask& task) {
  const EventId event = task.event.exists() ? task.event : new_event();
  OperationEventWaits waits{.unlisted_count = task.unlisted_waits != 0 ? 1U : 0U,
                            .unlisted_time = Duration(task.unlisted_waits * ms)};
  for (const auto& [from, ready, to, awaited] : task.waits) {
    waits.intervals.push_back({from * ms, ready * ms, to * ms, awaited});
    const auto encloses = [&, from = from, to = to](const auto& nested) {
      return nested.first <= from && to <= nested.second;
    };
    // As from a real host, there is no link for a wait without an event, or for that of a nested operation.
    if (awaited.exists() && std::ranges::none_of(task.nested, encloses))
      link({.kind = EventLink::WAIT, .after = awaited, .task = event, .time = to, .since = from});
  }
  for (const auto& [from, to] : task.nested)
    waits.nested.push_back({.wait_start = from * ms, .wait_end = to * ms});
  respond(OperationIdentity{task.name, OperationKind::TASK, task.creator, task.after},
          OperationLaunch{task.file, task.line, task.placement, task.priority, task.is_share},
          OperationTimeline{task.create * ms, task.ready * ms, task.start * ms, task.end * ms,
                            std::max(task.end, task.complete) * ms},
          OperationFinishEvent{event},
          OperationProcessorUsage{task.lane.exists() ? task.lane : cpu(task.cpu)}, task.status, waits,
          task.numbers, task.tags,
          OperationOffCpu{Duration(task.asleep * ms), Duration(task.preempted * ms)});
  return event;
}

void Script::add_call(RecordedCallback call) {
  for (Timestamp* time : {&call.queued, &call.start, &call.end}) *time *= ms;
  recorder_.add(call);
}

void Script::add_blocked_task(std::size_t waits) {
  respond(OperationIdentity{"blocked"}, OperationTimeline{0, 0, 0, ms, ms},
          OperationEventWaits{{waits, OperationEventWaits::WaitInterval()}});
}

void Script::link(EventLink link) {
  link.time *= ms;
  link.since *= ms;
  link.asleep *= ms;
  recorder_.add(link);
}

EventId Script::merge(std::initializer_list<EventId> inputs) {
  const EventId merged = new_event();
  for (const EventId input : inputs) link({EventLink::MERGE, merged, input});
  return merged;
}

void Script::add_copy(MemoryId source, MemoryId target, std::size_t bytes, Timestamp start, Timestamp end) {
  respond(OperationIdentity{"copy", OperationKind::TRANSFER}, OperationFinishEvent{new_event()},
          OperationTimeline{start * ms, start * ms, start * ms, end * ms, end * ms},
          OperationMemoryUsage{source, target, bytes});
}

void Script::add_instance(MemoryId memory, std::size_t bytes, Timestamp ready, Timestamp deleted) {
  respond(OperationIdentity{"instance", OperationKind::INSTANCE}, InstanceMemoryUsage{{}, memory, bytes},
          InstanceTimeline{{}, ready * ms, ready * ms, deleted * ms});
}

std::string Script::finish() {
  recorder_.close();
  return file_;
}

RecorderHost pool_host() {
  return {.has_links = true,
          .lanes = {{lane_id(0), "left"},
                    {lane_id(1), "right"},
                    {lane_id(2), "spare"},
                    {lane_id(3, ProcessorKind::GROUP), "both", {lane_id(0), lane_id(1)}},
                    {lane_id(4, ProcessorKind::GPU), "queue"}}};
}

std::string pool_run(Script& script) {
  const ProcessorId left = lane_id(0);
  const ProcessorId queue = lane_id(4, ProcessorKind::GPU);
  const EventId a = script.add({.name = "a", .end = 10, .lane = left, .placement = left});
  const EventId b =
      script.add({.name = "b", .end = 20, .lane = lane_id(1), .placement = lane_id(3, ProcessorKind::GROUP)});
  const EventId c = script.add({.name = "c", .start = 10, .end = 15, .lane = left, .placement = ANY_LANE});
  const EventId launch = script.add({.name = "launch",
                                     .ready = 20,
                                     .start = 20,
                                     .end = 25,
                                     .after = script.merge({a, b, c}),
                                     .lane = left,
                                     .placement = ANY_LANE});
  script.add({.name = "kernel",
              .create = 22,
              .ready = 22,
              .start = 22,
              .end = 50,
              .creator = launch,
              .lane = queue,
              .placement = queue});
  return script.finish();
}

std::string diamond(Script& script) {
  const EventId first = script.add({"first", 0, 0, 0, 0, 10});
  const EventId left = script.add({"short", 0, 0, 10, 10, 15, first});
  const EventId right = script.add({.name = "long",
                                    .cpu = 1,
                                    .ready = 10,
                                    .start = 10,
                                    .end = 40,
                                    .after = first,
                                    .numbers = {{{"flops", 6}}}});
  script.add({"last", 0, 0, 40, 42, 52, script.merge({right, left})});
  return script.finish();
}

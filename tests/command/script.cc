#include "command/script.h"

namespace {

ProcessorId cpu(std::uint32_t index) { return ProcessorId::make(0, ProcessorKind::CPU, index); }

RecorderHost host_with(std::uint32_t cpus) {
  RecorderHost host{.has_links = true};
  for (std::uint32_t index = 0; index < cpus; ++index) host.processors.push_back(cpu(index));
  return host;
}

}  // namespace

Script::Script(std::uint32_t cpus) : recorder_(scratch / "run.debrief", {.host = host_with(cpus)}) {}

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
    link({.kind = EventLink::WAIT, .after = awaited, .task = event, .time = to, .since = from});
  }
  respond(OperationIdentity{task.name, OperationKind::TASK, task.creator, task.after},
          OperationTimeline{task.create * ms, task.ready * ms, task.start * ms, task.end * ms, task.end * ms},
          OperationFinishEvent{event}, OperationProcessorUsage{cpu(task.cpu)}, task.status, waits,
          task.numbers);
  return event;
}

void Script::add_blocked_task(std::size_t waits) {
  respond(OperationIdentity{"blocked"}, OperationTimeline{0, 0, 0, ms, ms},
          OperationEventWaits{{waits, OperationEventWaits::WaitInterval()}});
}

void Script::link(EventLink link) {
  link.time *= ms;
  link.since *= ms;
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
  return scratch / "run.debrief";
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

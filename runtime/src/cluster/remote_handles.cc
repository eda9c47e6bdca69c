#include "cluster/remote_handles.h"

#include "cluster/remote_call.h"
#include "cluster/remote_operation.h"
#include "operations/launch.h"
#include "operations/thread_state.h"

namespace debrief::detail::remote {
namespace {

using Call = messages::Call::Builder;
using Reply = messages::Reply::Reader;

bool ask_for_effect(Cluster& cluster, NodeId asked, const WriteCall& write_call) {
  bool had_effect = false;
  ask(cluster, asked, Effect::WORK, write_call, [&](Reply reply) { had_effect = reply.getHadEffect(); });
  return had_effect;
}

/// Makes a call that carries the launch's requests, and withdraws them if the call is refused. Returns false
/// if the host has gone; the requests are then answered with its loss.
bool ask_with_requests(
    Cluster& cluster, const Launch& launch, NodeId host, OperationKind kind, EventId event,
    const std::function<void(Call, std::uint32_t set_number, ByteSpan requests)>& write_call,
    const ReadReply& read_reply) {
  check_launch_size(launch.options.requests);
  RoutedRequests requests;
  launch.take_requests(
      requests.set, requests.routes,
      kind == OperationKind::INSTANCE ? StandingRequests::INSTANCES : StandingRequests::OPERATIONS);
  const std::vector<std::byte> packed = pack_requests(requests.set);
  const std::uint32_t number =
      cluster.remote_requests.add(host, {std::move(requests), kind, event}, launch.thread);
  if (number == 0) return false;
  try {
    return ask(
        cluster, host, Effect::WORK, [&](Call call) { write_call(call, number, packed); }, read_reply);
  } catch (const UsageError&) {
    cluster.remote_requests.withdraw(host, number, launch.thread);
    throw;
  }
}

}  // namespace

std::size_t queue_length(Cluster& cluster, ProcessorId processor) {
  std::size_t length = 0;
  ask_or_throw(
      cluster, processor.node(), Effect::NONE, [&](Call call) { call.setQueueLength(processor.id); },
      [&](Reply reply) { length = reply.getQueueLength(); });
  return length;
}

EventState state(Cluster& cluster, EventId event) {
  EventState state = EventState::PENDING;
  const auto read_reply = [&](Reply reply) {
    state = static_cast<EventState>(reply.getState().getValue());
    cluster.local.events.origins().note(event, text_from_wire(reply.getState().getOrigin()));
    if (state != EventState::PENDING) cluster.remote_events.learn(event, state == EventState::POISONED);
  };
  const bool was_answered = ask(
      cluster, event.node(), Effect::NONE, [&](Call call) { call.setState(event.id); }, read_reply);
  return was_answered ? state : cluster.remote_events.state(event);
}

bool cancel(Cluster& cluster, NodeId asked, EventId event, ByteSpan reason) {
  return ask_for_effect(cluster, asked, [&](Call call) { write_cancel(call, event, reason); });
}

bool set_priority(Cluster& cluster, EventId event, int priority) {
  return ask_for_effect(cluster, event.node(), [&](Call call) {
    call.initSetPriority().setEvent(event.id);
    call.getSetPriority().setPriority(priority);
  });
}

void trigger(Cluster& cluster, EventId event, EventId after, EventId cause) {
  ask_to_do(cluster, event.node(), [&](Call call) {
    auto out = call.initTrigger();
    out.setEvent(event.id);
    out.setAfter(after.id);
    out.setCause(cause.id);
  });
}

void arrive(Cluster& cluster, EventId phase,
            const ProfilingMeasurements::OperationBarrierArrivals::Arrival& arrival, std::uint32_t count) {
  cluster.local.events.state(arrival.precondition);  // Throws if the event is unknown.
  ask_to_do(cluster, phase.node(), [&](Call call) {
    auto out = call.initArrive();
    out.setPhase(phase.id);
    out.setCount(count);
    out.setTask(arrival.task.id);
    out.setProcessor(arrival.proc.id);
    out.setAfter(arrival.precondition.id);
  });
}

EventId next_phase(Cluster& cluster, EventId phase) {
  EventId next;
  if (ask(
          cluster, phase.node(), Effect::WORK, [&](Call call) { call.setNextPhase(phase.id); },
          [&](Reply reply) { next = {reply.getEvent()}; })) {
    return next;
  }
  // The barrier's node has gone. Answer as for a destroyed barrier: phases have consecutive ids, and end at
  // the first poisoned one.
  return cluster.remote_events.state(phase) == EventState::POISONED ? phase : EventId{phase.id + 1};
}

void add_requests(Cluster& cluster, const Launch& launch, EventId phase) {
  const auto write_call = [&](Call call, std::uint32_t set_number, ByteSpan requests) {
    auto out = call.initAddRequests();
    out.setPhase(phase.id);
    out.setSetNumber(set_number);
    out.setRequests(to_wire(requests));
  };
  ask_with_requests(cluster, launch, phase.node(), OperationKind::BARRIER_PHASE, phase, write_call, {});
}

void destroy_barrier(Cluster& cluster, EventId phase) {
  ask_to_do(cluster, phase.node(), [&](Call call) { call.setDestroyBarrier(phase.id); });
}

Usage usage(Cluster& cluster, MemoryId memory) {
  Usage usage;
  ask_or_throw(
      cluster, memory.node(), Effect::NONE, [&](Call call) { call.setUsage(memory.id); },
      [&](Reply reply) {
        usage = {reply.getUsage().getCapacity(), reply.getUsage().getUsed()};
      });
  return usage;
}

std::pair<InstanceId, Event> create_instance(Cluster& cluster, const Launch& launch, MemoryId memory,
                                             const InstanceLayout& layout) {
  const auto write_call = [&](Call call, std::uint32_t set_number, ByteSpan requests) {
    auto out = call.initCreateInstance();
    out.setMemory(memory.id);
    out.setName(to_wire(launch.name));
    write(out.initLayout(), layout);
    out.setAfter(launch.options.after.id);
    out.setCreator(launch.creator.id);
    out.setSetNumber(set_number);
    out.setRequests(to_wire(requests));
  };
  std::pair<InstanceId, Event> created;
  const auto read_reply = [&](Reply reply) {
    created = {{reply.getCreated().getInstance()}, EventId{reply.getCreated().getReady()}};
  };
  if (!ask_with_requests(cluster, launch, memory.node(), OperationKind::INSTANCE, {}, write_call, read_reply))
    cluster.links.throw_gone(memory.node());
  return created;
}

Event ready_event(Cluster& cluster, InstanceId instance) {
  EventId ready;
  ask_or_throw(
      cluster, instance.node(), Effect::NONE, [&](Call call) { call.setReadyEvent(instance.id); },
      [&](Reply reply) { ready = {reply.getEvent()}; });
  return ready;
}

InstanceLayout layout(Cluster& cluster, InstanceId instance) {
  InstanceLayout layout;
  ask_or_throw(
      cluster, instance.node(), Effect::NONE, [&](Call call) { call.setLayout(instance.id); },
      [&](Reply reply) { layout = read(reply.getInstance().getLayout()); });
  return layout;
}

void destroy_instance(Cluster& cluster, InstanceId instance, EventId after) {
  ask_to_do(cluster, instance.node(), [&](Call call) {
    call.initDestroyInstance().setInstance(instance.id);
    call.getDestroyInstance().setAfter(after.id);
  });
}

}  // namespace debrief::detail::remote

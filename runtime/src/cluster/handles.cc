// Calls on the events, barriers, memories and instances of other nodes. `serve.cc` is the other end.
#include "cluster/asking.h"
#include "cluster/remote.h"
#include "core/node.h"
#include "operations/launch.h"

namespace debrief::detail::remote {
namespace {

using Call = messages::Call::Builder;
using Reply = messages::Reply::Reader;

bool ask_for_effect(const Node& node, NodeId asked, const WriteCall& write_call) {
  bool had_effect = false;
  ask(*node.cluster, asked, Effect::WORK, write_call,
      [&](Reply reply) { had_effect = reply.getHadEffect(); });
  return had_effect;
}

/// Lends the launch's requests with a call, and takes them back if that is refused. Returns false if the host
/// has gone, and then they are answered for that.
bool ask_with_loan(const Launch& launch, NodeId host, OperationKind kind, EventId event,
                   const std::function<void(Call, EventId loan, ByteSpan requests)>& write_call,
                   const ReadReply& read_reply) {
  Cluster& cluster = *launch.thread.node.cluster;
  check_launch_size(launch.options.requests);
  ProfilingRequestSet requests;
  launch.take_requests(
      requests, kind == OperationKind::INSTANCE ? StandingRequests::INSTANCES : StandingRequests::OPERATIONS);
  const std::vector<std::byte> packed = pack_requests(requests);
  const EventId loan = cluster.loans.new_id();
  try {
    return cluster.loans.lend(host, loan, Loan(std::move(requests), kind, event, nullptr), launch.thread) &&
           ask(
               cluster, host, Effect::WORK, [&](Call call) { write_call(call, loan, packed); }, read_reply);
  } catch (const UsageError&) {
    cluster.loans.withdraw(host, loan, launch.thread);
    throw;
  }
}

}  // namespace

EventState known_state(const Node& node, EventId event) { return node.cluster->mirrors.state(event); }

bool add_waiter(const Node& node, EventId event, Waiter& waiter) {
  return node.cluster->mirrors.add_waiter(event, waiter);
}

bool remove_waiter(const Node& node, EventId event, Waiter& waiter) {
  return node.cluster->mirrors.remove_waiter(event, waiter);
}

EventState state(const Node& node, EventId event) {
  EventState state = EventState::PENDING;
  const auto read_reply = [&](Reply reply) {
    state = static_cast<EventState>(reply.getState());
    if (state != EventState::PENDING) node.cluster->mirrors.learn(event, state == EventState::POISONED);
  };
  const bool was_answered = ask(
      *node.cluster, event.node(), Effect::NONE, [&](Call call) { call.setState(event.id); }, read_reply);
  return was_answered ? state : known_state(node, event);
}

bool cancel(const Node& node, NodeId asked, EventId event, ByteSpan reason) {
  return ask_for_effect(node, asked, [&](Call call) { write_cancel(call, event, reason); });
}

bool set_priority(const Node& node, EventId event, int priority) {
  return ask_for_effect(node, event.node(), [&](Call call) {
    call.initSetPriority().setEvent(event.id);
    call.getSetPriority().setPriority(priority);
  });
}

void trigger(const Node& node, EventId event, EventId after, EventId cause) {
  have_done(*node.cluster, event.node(), [&](Call call) {
    auto out = call.initTrigger();
    out.setEvent(event.id);
    out.setAfter(after.id);
    out.setCause(cause.id);
  });
}

void arrive(const Node& node, EventId phase,
            const ProfilingMeasurements::OperationBarrierArrivals::Arrival& arrival, std::uint32_t count) {
  node.events.state(arrival.precondition);
  have_done(*node.cluster, phase.node(), [&](Call call) {
    auto out = call.initArrive();
    out.setPhase(phase.id);
    out.setCount(count);
    out.setTask(arrival.task.id);
    out.setProcessor(arrival.proc.id);
    out.setAfter(arrival.precondition.id);
  });
}

EventId next_phase(const Node& node, EventId phase) {
  EventId next;
  if (ask(
          *node.cluster, phase.node(), Effect::WORK, [&](Call call) { call.setNextPhase(phase.id); },
          [&](Reply reply) { next = {reply.getEvent()}; })) {
    return next;
  }
  // As for a barrier that has been destroyed: phases are numbered in a row, and the last is poisoned.
  return known_state(node, phase) == EventState::POISONED ? phase : EventId{phase.id + 1};
}

void add_requests(const Launch& launch, EventId phase) {
  const auto write_call = [&](Call call, EventId loan, ByteSpan requests) {
    auto out = call.initAddRequests();
    out.setPhase(phase.id);
    out.setLoan(loan.id);
    out.setRequests(to_wire(requests));
  };
  ask_with_loan(launch, phase.node(), OperationKind::BARRIER_PHASE, phase, write_call, {});
}

void destroy_barrier(const Node& node, EventId phase) {
  have_done(*node.cluster, phase.node(), [&](Call call) { call.setDestroyBarrier(phase.id); });
}

Usage usage(const Node& node, MemoryId memory) {
  Usage usage;
  demand(
      *node.cluster, memory.node(), Effect::NONE, [&](Call call) { call.setUsage(memory.id); },
      [&](Reply reply) {
        usage = {reply.getUsage().getCapacity(), reply.getUsage().getUsed()};
      });
  return usage;
}

std::pair<InstanceId, Event> create_instance(const Launch& launch, MemoryId memory,
                                             const InstanceLayout& layout) {
  const auto write_call = [&](Call call, EventId loan, ByteSpan requests) {
    auto out = call.initCreateInstance();
    out.setMemory(memory.id);
    out.setName(to_wire(launch.name));
    write(out.initLayout(), layout);
    out.setAfter(launch.options.after.id);
    out.setCreator(launch.creator.id);
    out.setLoan(loan.id);
    out.setRequests(to_wire(requests));
  };
  std::pair<InstanceId, Event> created;
  const auto read_reply = [&](Reply reply) {
    created = {{reply.getCreated().getInstance()}, EventId{reply.getCreated().getReady()}};
  };
  if (!ask_with_loan(launch, memory.node(), OperationKind::INSTANCE, {}, write_call, read_reply))
    launch.thread.node.cluster->links.throw_gone(memory.node());
  return created;
}

Event ready_event(const Node& node, InstanceId instance) {
  EventId ready;
  demand(
      *node.cluster, instance.node(), Effect::NONE, [&](Call call) { call.setReadyEvent(instance.id); },
      [&](Reply reply) { ready = {reply.getEvent()}; });
  return ready;
}

InstanceLayout layout(const Node& node, InstanceId instance) {
  InstanceLayout layout;
  demand(
      *node.cluster, instance.node(), Effect::NONE, [&](Call call) { call.setLayout(instance.id); },
      [&](Reply reply) { layout = read(reply.getInstance().getLayout()); });
  return layout;
}

void destroy_instance(const Node& node, InstanceId instance, EventId after) {
  have_done(*node.cluster, instance.node(), [&](Call call) {
    call.initDestroyInstance().setInstance(instance.id);
    call.getDestroyInstance().setAfter(after.id);
  });
}

}  // namespace debrief::detail::remote

#include "cluster/envoy.h"

#include <fmt/format.h>

#include "cluster/asking.h"
#include "cluster/remote.h"
#include "events/propagation.h"
#include "operations/launch.h"
#include "operations/task.h"
#include "subgraphs/instantiation.h"
#include "transfers/transfer_operation.h"

namespace debrief::detail {
namespace {

using namespace ProfilingMeasurements;

void write_side(capnp::List<messages::FieldRef>::Builder out, const TransferSide& side) {
  for (unsigned i = 0; i < out.size(); ++i) write(out[i], i == 0 ? side.field : side.choices[i - 1]);
}

void write_transfer(messages::Transfer::Builder out, const Transfer& transfer, const Reductions& reductions) {
  write(out.initDomain(), transfer.domain());
  const std::span<const TransferPart> parts = TransferAccess::parts_of(transfer);
  auto list = out.initParts(parts.size());
  for (unsigned i = 0; i < list.size(); ++i) {
    const TransferPart& part = parts[i];
    write_side(list[i].initSource(1 + part.source.choices.size()), part.source);
    write_side(list[i].initTarget(1 + part.target.choices.size()), part.target);
    list[i].setValue(to_wire(part.value.bytes()));
    list[i].setValueType(static_cast<std::uint8_t>(part.value_type));
    if (!part.reduction) continue;
    if (const std::optional<std::uint32_t> namesakes = reductions.namesakes_of(*part.reduction)) {
      list[i].initRegistered().setName(to_wire(reductions.at(*part.reduction).name));
      list[i].getRegistered().setNamesakes(*namesakes);
    } else {
      list[i].setBuiltIn(part.reduction->id);
    }
  }
}

}  // namespace

void Peer::post(Job& job, ThreadState& sender) { Envoy::depart(job, sender); }

Envoy::Envoy(EventId event, const Launch& launch, ProcessorId processor, ByteSpan arguments)
    : Operation(event, launch, launch.thread.node.cluster->links.peer(processor.node())),
      processor_(processor),
      arguments_(arguments) {}

Envoy::Envoy(EventId event, const Launch& launch, NodeId host, const Transfer& transfer)
    : Operation(event, launch, launch.thread.node.cluster->links.peer(host)),
      processor_(ProcessorId::make(host, ProcessorKind::CHANNEL, 0)),
      transfer_(std::make_unique<Transfer>(transfer)) {}

void Envoy::depart(Job& job, ThreadState& thread) {
  auto& envoy = static_cast<Envoy&>(job);
  Links& links = thread.node.cluster->links;
  const NodeId host = envoy.processor_.node();
  bool has_left = false;
  if (const EventTable::Lock lock(thread.node.events, envoy.event()); lock && envoy.start_running()) {
    has_left = true;
    envoy.queue_launch(thread);
  }
  if (!has_left) return envoy.let_go(thread);
  links.transport().flush(host);
  links.await_room(host);
}

void Envoy::queue_launch(ThreadState& thread) {
  Cluster& cluster = *thread.node.cluster;
  const OperationRecord& own = record();
  Outgoing message(processor_.node(), Effect::WORK);
  auto launch = message->initLaunch();
  launch.setFinish(event().id);
  launch.setName(to_wire(own.name.bytes()));
  launch.setRequests(to_wire(pack_requests(own.requests)));
  launch.setPriority(priority());
  launch.setCreator(own.creator.id);
  launch.setPrecondition(own.precondition.id);
  launch.setEnabler(own.enabler.id);
  launch.setCreateTime(own.create_time);
  launch.setReadyTime(own.ready_time);
  if (own.is_step && !own.requests.empty()) {
    const std::vector<EventId> subgraphs = enclosing_instantiations(thread.node, own.creator);
    write_ids(launch.initSubgraphs(subgraphs.size()), subgraphs);
  }
  transfer_ ? write_transfer(launch.initTransfer(), *transfer_, thread.node.reductions)
            : launch.setProcessor(processor_.id);
  const ByteArray arguments = std::move(arguments_);
  if (cluster.loans.lend(processor_.node(), event(), Loan(own.requests, kind(), event(), this), thread))
    message.queue(cluster.links, arguments.bytes());
}

void Envoy::finish(bool poisoned, Propagation& propagation) {
  propagation.fire(event(), poisoned);
  propagation.count_ended();
  propagation.thread().node.events.recycle(propagation.thread().slots, *this);
}

std::optional<NodeId> Envoy::host() const {
  return is_running() ? std::optional(processor_.node()) : std::nullopt;
}

void Envoy::interrupt(ThreadState& thread, bool insist) {
  if (insist) return;  // The host is shutting down too, and does that itself.
  tell(*thread.node.cluster, processor_.node(),
       [this](messages::Call::Builder call) { write_cancel(call, event(), cancellation_reason()); });
}

// No worker is ever given an envoy.
Ending Envoy::execute(ThreadState& /*thread*/, ProfilingMeasurementCollection& /*collection*/) {
  std::abort();
}

void Envoy::discard(ThreadState& /*thread*/, ProfilingMeasurementCollection& collection) {
  collection.add_measurement(OperationEventWaits(), false);
}

Explanation Envoy::explain_absence(ProfilingMeasurementID id, Outcome outcome) const {
  if (!transfer_) return explain_task_absence(id, outcome);
  if (id == PMID_OP_MEM_USAGE || id == PMID_OP_COPY_INFO)
    return {AbsenceReason::NOT_REACHED, "the transfer was cancelled before it started"};
  return explain_inapplicable(id);
}

void remote::check_launch_size(const ProfilingRequestSet& requests, std::span<const TransferPart> parts) {
  std::size_t bytes = 0;
  for (const ProfilingRequest& request : requests) bytes += request.user_data().size();
  for (const TransferPart& part : parts)
    bytes += part.value.size() + (part.source.choices.size() + part.target.choices.size()) * sizeof(FieldRef);
  if (bytes <= limits::remote_bytes) return;
  throw LimitError(
      fmt::format("a launch on another node takes at most {} bytes of payloads and values, not {}",
                  limits::remote_bytes, bytes));
}

Operation& remote::create_task(const Launch& launch, ProcessorId processor, ByteSpan arguments) {
  return launch.thread.node.events.create<Envoy>(launch.thread.slots, launch, processor, arguments);
}

Operation& remote::create_transfer(const Launch& launch, NodeId host, const Transfer& transfer) {
  return launch.thread.node.events.create<Envoy>(launch.thread.slots, launch, host, transfer);
}

}  // namespace debrief::detail

#include "cluster/remote_operation.h"

#include <fmt/format.h>

#include "cluster/flat_messages.h"
#include "cluster/label_codec.h"
#include "cluster/remote_call.h"
#include "events/propagation.h"
#include "operations/launch.h"
#include "operations/task.h"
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
    if (const std::optional<std::uint32_t> ordinal = reductions.ordinal_of(*part.reduction)) {
      list[i].initRegistered().setName(to_wire(reductions.at(*part.reduction).name));
      list[i].getRegistered().setOrdinal(*ordinal);
    } else {
      list[i].setBuiltIn(part.reduction->id);
    }
  }
}

/// Adds a `LaunchDetails` message to `writer`, if the launch needs one. Returns its size.
std::uint32_t write_details(FlatWriter<FlatLaunch>& writer, const LaunchRecord& record,
                            const Transfer* transfer, const LocalParts& local) {
  const bool has_subgraphs = record.is_step && !record.requests.empty();
  if (!record.wants_label() && !has_subgraphs && transfer == nullptr) return 0;
  Packed message;
  auto details = message.init_root<messages::LaunchDetails>();
  if (record.wants_label()) write_label(details.initLabel(), record.label);
  if (has_subgraphs) {
    const std::vector<EventId> subgraphs = enclosing_instantiations(local.events, record.creator);
    write_ids(details.initSubgraphs(subgraphs.size()), subgraphs);
  }
  if (transfer != nullptr) write_transfer(details.initTransfer(), *transfer, local.transfers.reductions);
  return writer.add(message.bytes());
}

}  // namespace

void Peer::post(Job& job, SchedulerThread& sender) { RemoteOperation::depart(job, ThreadState::of(sender)); }

Cluster& RemoteOperation::cluster() const { return static_cast<Peer&>(destination()).cluster; }

RemoteOperation::RemoteOperation(EventId event, const Launch& launch, Cluster& cluster, ProcessorId processor,
                                 ByteSpan arguments)
    : Operation(event, launch, cluster.links.peer(processor.node())),
      processor_(processor),
      arguments_(arguments) {}

RemoteOperation::RemoteOperation(EventId event, const Launch& launch, Cluster& cluster, NodeId host,
                                 const Transfer& transfer)
    : Operation(event, launch, cluster.links.peer(host)),
      processor_(ProcessorId::make(host, ProcessorKind::CHANNEL, 0)),
      transfer_(std::make_unique<Transfer>(transfer)) {}

void RemoteOperation::depart(Job& job, ThreadState& thread) {
  auto& operation = static_cast<RemoteOperation&>(job);
  Links& links = operation.cluster().links;
  const NodeId host = operation.processor_.node();
  bool has_left = false;
  if (const EventTable::Lock lock(thread.events, operation.event()); lock && operation.start_running()) {
    has_left = true;
    operation.queue_launch(thread);
  }
  if (!has_left) return operation.release_hold(thread);
  links.transport().flush(host);
  links.await_room(host);
}

void RemoteOperation::queue_launch(ThreadState& thread) {
  const LaunchRecord& own = record();
  Links& links = cluster().links;
  const NodeId host = processor_.node();
  const Timestamp time = own.ready_time != INVALID_TIMESTAMP ? own.ready_time : Clock::now();
  FlatLaunch launch{.header = {FlatHeader::LAUNCH, 0, time},
                    .finish = event(),
                    .processor = processor_,
                    .creator = own.creator,
                    .precondition = own.precondition,
                    .enabler = own.enabler,
                    .create_time = own.create_time,
                    .ready_time = own.ready_time,
                    .priority = priority()};
  FlatWriter<FlatLaunch> writer;
  launch.details_bytes = write_details(writer, own, transfer_.get(), cluster().local);
  launch.name_bytes = writer.add(own.name.bytes());
  ProfilingRequestSet requests = SentRequestCache::write_payloads(writer, launch, own.requests);
  const ByteArray arguments = std::move(arguments_);
  launch.header.set_number = cluster().remote_requests.add(host, {*this, kind()}, thread);
  if (launch.header.set_number != 0)
    links.peer(host).sent_requests.queue(links, host, writer, launch, std::move(requests), arguments.bytes());
}

void RemoteOperation::finish(bool poisoned, Propagation& propagation) {
  propagation.fire(event(), poisoned);
  propagation.count_ended();
  propagation.thread().events.recycle(propagation.thread().slots, *this);
}

std::optional<NodeId> RemoteOperation::host() const {
  return is_running() ? std::optional(processor_.node()) : std::nullopt;
}

void RemoteOperation::interrupt(EventThread& /*thread*/, bool insist) {
  if (insist) return;  // Only shutdown insists, and the host's own shutdown does that there.
  tell(cluster(), processor_.node(),
       [this](messages::Call::Builder call) { write_cancel(call, event(), cancellation_reason()); });
}

// No worker is ever given a remote operation.
Ending RemoteOperation::execute(ThreadState& /*thread*/, OperationRun& /*run*/) { std::abort(); }

void RemoteOperation::discard(ThreadState& /*thread*/, ProfilingMeasurementCollection& collection) {
  collection.add_measurement(OperationEventWaits(), false);
}

Explanation RemoteOperation::explain_absence(ProfilingMeasurementID id, Outcome outcome) const {
  if (!transfer_) return explain_task_absence(id, outcome);
  if (id == PMID_OP_MEM_USAGE || id == PMID_OP_COPY_INFO)
    return {AbsenceReason::NOT_REACHED, "the transfer was cancelled before it started"};
  return explain_inapplicable(id);
}

void check_launch_size(const ProfilingRequestSet& requests, std::span<const TransferPart> parts) {
  std::size_t bytes = 0;
  for (const ProfilingRequest& request : requests) bytes += request.user_data().size();
  for (const TransferPart& part : parts)
    bytes += part.value.size() + (part.source.choices.size() + part.target.choices.size()) * sizeof(FieldRef);
  if (bytes <= limits::remote_bytes) return;
  throw LimitError(
      fmt::format("a launch on another node takes at most {} bytes of payloads and values, not {}",
                  limits::remote_bytes, bytes));
}

Operation& create_remote_task(Cluster& cluster, const Launch& launch, ProcessorId processor,
                              ByteSpan arguments) {
  return launch.thread.events.create<RemoteOperation>(launch.thread.slots, launch, cluster, processor,
                                                      arguments);
}

Operation& create_remote_transfer(Cluster& cluster, const Launch& launch, NodeId host,
                                  const Transfer& transfer) {
  return launch.thread.events.create<RemoteOperation>(launch.thread.slots, launch, cluster, host, transfer);
}

}  // namespace debrief::detail

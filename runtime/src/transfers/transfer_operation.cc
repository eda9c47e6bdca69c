#include "transfers/transfer_operation.h"

#include <debrief/profiling/host/text.h>
#include <debrief/runtime/faults.h>
#include <fmt/format.h>

#include "base/profiler.h"
#include "events/propagation.h"
#include "gpu/work.h"
#include "memory/instance.h"
#include "operations/launch.h"
#include "operations/thread_state.h"
#include "transfers/remote_sources.h"
#include "transfers/transfer_plan.h"

namespace debrief::detail {
namespace {

using namespace ProfilingMeasurements;

/// A transfer pins its instances when it becomes ready. Pinning earlier could deadlock, since its
/// precondition may be waiting for their room. Pinning later would race with a destruction just after the
/// launch.
class TransferOperation final : public Operation {
 public:
  /// The state that does not fit in the event's slot.
  struct Details {
    explicit Details(const Transfer& transfer) : domain(transfer.domain()) {
      const std::span<const TransferPart> given = TransferAccess::parts_of(transfer);
      parts.assign(given.begin(), given.end());
    }

    const Rect domain;
    boost::container::small_vector<TransferPart, 1> parts;
    // The thread that makes the transfer ready writes these two. Others read them only once it is ready.
    boost::container::small_vector<Instance*, 4> pinned;  // Null for a source on another node.
    std::string pinning_failure;
    std::string absence;  // Why it has no memory usage or copy info.
  };

  TransferOperation(EventId event, const Launch& launch, Transfers& transfers,
                    EventTable::ExtraSlot<Details> details, const Origin* origin)
      : Operation(event, launch, destination_for(*details, transfers, launch.thread)),
        transfers_(transfers),
        details_(std::move(details)),
        origin_(origin) {
    if (launch.thread.operations.lookahead.is_on() && launch.after.exists() && origin == nullptr)
      needs_ = find_needs(launch.thread.self);
  }

 private:
  static Destination& destination_for(const Details& details, const Transfers& transfers,
                                      const ThreadState& thread) {
    if (transfers.remote_reader == nullptr) return thread.scheduler.processors.channels();
    bool reads_other_node = false;
    for (const TransferPart& part : details.parts)
      for_each_field(
          part, [&](const FieldRef& field) { reads_other_node |= thread.self.is_foreign(field.instance); });
    return reads_other_node ? transfers.remote_reader->destination() : thread.scheduler.processors.channels();
  }

  void acquire(ThreadState& thread) override;
  void relinquish(Propagation& propagation) override;
  std::optional<FollowerNeeds> needs_of_leaders(const ThreadState& /*thread*/) const override {
    return needs_;
  }
  Ending execute(ThreadState& thread, OperationRun& run) override;
  void discard(ThreadState& thread, ProfilingMeasurementCollection& collection) override;
  const Origin* origin() const override { return origin_; }
  std::size_t footprint() const override { return sizeof(TransferOperation); }
  OperationKind kind() const override { return OperationKind::TRANSFER; }
  Explanation explain_absence(ProfilingMeasurementID id, Outcome outcome) const override;

  /// Nothing unless the transfer can be queued on one GPU without blocking, and all its instances are ready.
  std::optional<FollowerNeeds> find_needs(NodeRank self) const;
  Ending move(Timestamp start_time, GpuWork& gpu_work, ProfilingMeasurementCollection& collection);
  std::string describe_intent() const;

  Transfers& transfers_;
  const EventTable::ExtraSlot<Details> details_;
  const Origin* const origin_;
  std::optional<FollowerNeeds> needs_;
};

std::optional<FollowerNeeds> TransferOperation::find_needs(NodeRank self) const {
  const Device* gpu = nullptr;
  bool is_simple = true;
  bool reads_host = false;
  bool is_all_pinned = true;
  for (const TransferPart& part : details_->parts) {
    if (part.reduction || !part.source.choices.empty() || !part.target.choices.empty()) return std::nullopt;
    bool is_on_gpu = false;
    for_each_field(part, [&](const FieldRef& field) {
      const LockedInstance found =
          self.is_foreign(field.instance) ? LockedInstance() : transfers_.memories.find(field.instance);
      if (!found || !found->has_storage()) {
        is_simple = false;
      } else if (const Device* device = found->device()) {
        is_simple &= gpu == nullptr || gpu == device;
        gpu = device;
        is_on_gpu = true;
      } else {
        // A precondition that turns out to be poisoned must find the host's data untouched.
        is_simple &= &field == &part.source.field;
        reads_host = true;
        is_all_pinned &= found->is_in_pinned_pages();
      }
    });
    if (!is_simple || !is_on_gpu) return std::nullopt;
  }
  if (gpu == nullptr || (gpu->needs_pinned_memory() && !is_all_pinned)) return std::nullopt;
  return FollowerNeeds{gpu->index, reads_host};
}

void TransferOperation::acquire(ThreadState& thread) {
  Details& details = *details_;
  for (const TransferPart& part : details.parts) {
    for_each_field(part, [&](const FieldRef& field) {
      if (!details.pinning_failure.empty()) return;
      if (thread.self.is_foreign(field.instance)) return details.pinned.push_back(nullptr);
      const LockedInstance found = transfers_.memories.find(field.instance);
      if (found && found->has_storage()) {
        found->pin();
        details.pinned.push_back(found.instance);
      } else {
        details.pinning_failure =
            found ? found->describe_lack_of_storage() : transfers_.memories.describe_missing(field.instance);
      }
    });
  }
}

void TransferOperation::relinquish(Propagation& propagation) {
  for (Instance* instance : details_->pinned) {
    if (instance != nullptr) instance->unpin(propagation);
  }
}

Ending TransferOperation::execute(ThreadState& thread, OperationRun& run) {
  ProfilingMeasurementCollection& collection = run.collection;
  prefetch_for_writing(details_.get(), sizeof(Details));
  Ending ending;
  if (stop_running()) {  // Once it has begun, cancelling has no effect.
    // Without channels it takes a CPU processor's time, which a report must not call idle.
    if (const ProcessorId worker = thread.worker->id(); worker.kind() == ProcessorKind::CPU)
      collection.add_measurement(OperationProcessorUsage{worker}, false);
    const Timestamp start_time = stamp();
    RunningNote note;
    if (thread.profiler.is_recording()) begin_note(note, thread, start_time);
    GpuWork gpu_work(run, Client::RUNTIME);
    ending = move(start_time, gpu_work, collection);
    if (gpu_work.close()) {
      Status status = gpu_work.finish(nullptr, false);
      if (ending.status.succeeded()) ending.status = std::move(status);
      ending.complete_time = stamp();
    }
  } else {
    const Timestamp now = stamp();
    ending = {Outcome::NEVER_STARTED,
              {Status::CANCELLED, Faults::ERROR_CANCELLED, ByteArray(cancellation_reason())},
              INVALID_TIMESTAMP,
              now,
              now};
  }
  if (!run.leaders.empty() && ending.start_time != INVALID_TIMESTAMP) correct_ready_time(ending.start_time);
  if (!ending.status.succeeded()) discard(thread, collection);
  Propagation propagation(thread, public_event());
  relinquish(propagation);
  propagation.run();
  return ending;
}

Ending TransferOperation::move(Timestamp start_time, GpuWork& gpu_work,
                               ProfilingMeasurementCollection& collection) {
  const Details& details = *details_;
  const auto failure = [&](int code, std::string_view details) {
    Ending ending{.outcome = Outcome::FAILED_OTHERWISE, .start_time = start_time, .complete_time = stamp()};
    ending.status = {Status::TERMINATED_EARLY, code, ByteArray(details)};
    return ending;
  };
  if (origin_ != nullptr && !origin_->missing.empty())
    return failure(Faults::ERROR_NOT_REGISTERED, origin_->missing);
  if (!details.pinning_failure.empty()) return failure(Faults::ERROR_BAD_TRANSFER, details.pinning_failure);
  try {
    RemoteSources remote(transfers_.remote_reader);
    TransferPlan plan(details.domain, {details.parts.data(), details.parts.size()},
                      {details.pinned.data(), details.pinned.size()}, transfers_.reductions, remote);
    Ending ending{.start_time = start_time};
    if (Device* device = plan.sole_device()) {
      gpu_work.follow_leaders(*device);
      plan.move(gpu_work);
      if (gpu_work.close()) ending.status = gpu_work.finish(nullptr, true);
      // The time behind other work is no part of the transfer, and would understate its bandwidth.
      if (start_time != INVALID_TIMESTAMP)
        ending.start_time = std::max(start_time, gpu_work.held_back_until());
    } else if (gpu_work.catch_up()) {
      plan.move(gpu_work);
    }
    ending.end_time = ending.complete_time = stamp();
    if (!gpu_work.catch_up()) ending.status = record().poisoned_precondition();
    if (!ending.status.succeeded()) {
      ending.outcome = Outcome::FAILED_OTHERWISE;
      return ending;
    }
    collection.make_measurement([&] { return plan.copy_info(); });
    collection.add_measurement(plan.memory_usage(), false);
    return ending;
  } catch (const BadTransfer& error) {
    return failure(Faults::ERROR_BAD_TRANSFER, error.what());
  } catch (const NodeLostError& error) {
    return failure(error.error_code(), error.what());
  } catch (const DeviceError& error) {
    const Timestamp now = stamp();
    return {Outcome::FAILED_OTHERWISE,
            {Status::COMPLETED_WITH_ERRORS, error.error_code(), error.details()},
            start_time,
            now,
            now};
  } catch (...) {
    return failure(Faults::ERROR_UNCAUGHT_EXCEPTION, describe_current_exception());
  }
}

// A failed transfer has no memory usage or copy info, so that a client who sums those counts only data that
// arrived. The reason for their absence says what it would have moved.
void TransferOperation::discard(ThreadState& /*thread*/, ProfilingMeasurementCollection& collection) {
  if (collection.wants_measurement<OperationMemoryUsage>() ||
      collection.wants_measurement<OperationCopyInfo>()) {
    details_->absence = "the transfer did not succeed; it would have moved " + describe_intent();
  }
}

std::string TransferOperation::describe_intent() const {
  constexpr std::size_t parts_shown = 8;
  const auto name = [](const TransferSide& side) {
    const FieldRef& field = side.choices.empty() ? side.field : side.choices.front();
    return fmt::format("field {} of {}{}", field.field, printed(field.instance),
                       side.choices.size() > 1 ? " and others" : "");
  };
  const auto value_bytes = [&](const TransferPart& part) -> std::optional<std::size_t> {
    if (!part.value.empty()) return part.value.size();
    const FieldRef& source = part.source.choices.empty() ? part.source.field : part.source.choices.front();
    const LockedInstance instance = transfers_.memories.find(source.instance);
    const Field* field = instance ? instance->placement().find(source.field) : nullptr;
    return source.bytes || field == nullptr ? source.bytes : field->size;
  };

  std::string text = fmt::format("{} points", details_->domain.volume());
  const std::span<const TransferPart> parts(details_->parts.data(), details_->parts.size());
  for (const TransferPart& part : parts.first(std::min(parts.size(), parts_shown))) {
    const std::optional<std::size_t> bytes = value_bytes(part);
    text += fmt::format(", {}from {} {} {}", bytes ? fmt::format("{} bytes each ", *bytes) : "",
                        part.value.empty() ? name(part.source) : "a value",
                        part.reduction ? "reduced into" : "to", name(part.target));
  }
  return parts.size() > parts_shown ? fmt::format("{}, and {} parts more", text, parts.size() - parts_shown)
                                    : text;
}

Explanation TransferOperation::explain_absence(ProfilingMeasurementID id, Outcome /*outcome*/) const {
  if (id == PMID_OP_MEM_USAGE || id == PMID_OP_COPY_INFO)
    return {AbsenceReason::NOT_REACHED, details_->absence};
  return explain_inapplicable(id);
}

}  // namespace

NodeId Transfers::check(const Transfer& transfer) const {
  std::optional<NodeId> host;
  const auto check_target = [&](const FieldRef& target) {
    const NodeId holder = self.is_foreign(target.instance) ? target.instance.node() : self.id;
    if (host.value_or(holder) != holder) {
      throw UsageError(fmt::format("a transfer writes on one node, but this has targets on nodes {} and {}",
                                   *host, holder));
    }
    host = holder;
  };
  for (const TransferPart& part : TransferAccess::parts_of(transfer)) {
    if (part.reduction) reductions.at(*part.reduction);
    if (part.target.choices.empty()) check_target(part.target.field);
    for (const FieldRef& choice : part.target.choices) check_target(choice);
  }
  return host.value_or(self.id);
}

Operation& Transfers::create(const Launch& launch, const Transfer& transfer, const Origin* origin) {
  ThreadState& thread = launch.thread;

  return thread.events.create<TransferOperation>(
      thread.slots, launch, *this,
      thread.events.create_in_extra_slot<TransferOperation::Details>(thread.slots, transfer), origin);
}

}  // namespace debrief::detail

#include <debrief/runtime/faults.h>
#include <fmt/format.h>

#include "cluster/label_codec.h"
#include "cluster/wire.h"
#include "events/propagation.h"
#include "memory/numbers.h"
#include "operations/launch.h"
#include "operations/task.h"
#include "transfers/transfer_operation.h"

namespace debrief::detail {
namespace {

struct NotRegistered final : ExecutionError {
  explicit NotRegistered(const std::string& text)
      : ExecutionError(text, Faults::ERROR_NOT_REGISTERED, bytes_of(std::string_view(text))) {}
};

TransferSide read_side(capnp::List<messages::FieldRef>::Reader in) {
  TransferSide side;
  if (in.size() > 0) side.field = read(in[0]);
  for (unsigned i = 1; i < in.size(); ++i) side.choices.push_back(read(in[i]));
  return side;
}

}  // namespace

/// A transfer from another node, whose reductions may not be registered here yet.
class ArrivedTransfer {
 public:
  explicit ArrivedTransfer(messages::Transfer::Reader in) : domain_(read(in.getDomain())) {
    for (const auto part : in.getParts()) {
      parts_.push_back(
          {read_side(part.getSource()), read_side(part.getTarget()), ByteArray(from_wire(part.getValue()))});
      parts_.back().value_type = fitting_type(NumberType{part.getValueType()}, part.getValue().size());
      if (part.isBuiltIn()) parts_.back().reduction = Reduction{part.getBuiltIn()};
      if (!part.isRegistered()) continue;
      unresolved_.push_back({parts_.size() - 1, std::string(text_from_wire(part.getRegistered().getName())),
                             part.getRegistered().getOrdinal()});
    }
  }

  /// Looks up the reductions by name. Returns the name of one that is still missing, or null.
  const std::string* resolve(const Reductions& reductions) {
    std::erase_if(unresolved_, [&](const Wanted& wanted) {
      return (parts_[wanted.part].reduction = reductions.find(wanted.name, wanted.ordinal)).has_value();
    });
    return unresolved_.empty() ? nullptr : &unresolved_.front().name;
  }

  Transfer take() {
    Transfer transfer(domain_);
    for (TransferPart& part : parts_) TransferAccess::add(transfer, std::move(part));
    return transfer;
  }

 private:
  struct Wanted {
    std::size_t part;
    std::string name;
    std::uint32_t ordinal;
  };

  Rect domain_;
  std::vector<TransferPart> parts_;
  std::vector<Wanted> unresolved_;
};

/// One hosted operation, from its arrival until its end has been reported to the launcher. It owns itself.
class HostedOperations::HostedOperation final : public Waiter {
 public:
  HostedOperation(HostedOperations& table, messages::Launch::Reader launch, ByteSpan arguments)
      : table_(table),
        remote_requests_{EventId{launch.getFinish()}.node(), launch.getSetNumber()},
        origin_{{launch.getFinish()}, read_ids<EventId>(launch.getSubgraphs())},
        name_(from_wire(launch.getName())),
        label_(launch.hasLabel() ? read_label(launch.getLabel()) : OperationLabel()),
        requests_(unpack_requests(launch.getRequests())),
        priority_(launch.getPriority()),
        creator_{launch.getCreator()},
        precondition_{launch.getPrecondition()},
        enabler_{launch.getEnabler()},
        create_time_(launch.getCreateTime()),
        ready_time_(launch.getReadyTime()),
        arguments_(arguments),
        destination_(launch.isProcessor() ? &local().scheduler.processors.find({{launch.getProcessor()}})
                                          : nullptr),
        transfer_(launch.isTransfer() ? std::make_unique<ArrivedTransfer>(launch.getTransfer()) : nullptr) {}

  /// Looks up the task or the reductions that the launch names. Returns whether all are registered.
  bool resolve();
  /// Creates the local `Operation`, and queues it. This object may have been deleted on return.
  void begin(ThreadState& thread);
  void fired(bool poisoned, Propagation& propagation) override;
  bool is_relay() const override { return true; }

 private:
  friend class HostedOperations;

  const LocalParts& local() const { return table_.cluster_.local; }
  void run_task() const;

  HostedOperations& table_;
  const RemoteRequestsId remote_requests_;
  Origin origin_;
  const ByteArray name_;
  const OperationLabel label_;
  const ProfilingRequestSet requests_;
  const int priority_;
  const EventId creator_;
  const EventId precondition_;
  const EventId enabler_;
  const Timestamp create_time_;
  const Timestamp ready_time_;
  const ByteArray arguments_;
  Destination* const destination_;
  const std::unique_ptr<ArrivedTransfer> transfer_;
  // The local operation's finish event, once `begin` has published it.
  EventId event_ DEBRIEF_GUARDED_BY(table_.mutex_);
  // The reason for a cancellation that arrived before `begin`.
  std::optional<ByteArray> cancellation_ DEBRIEF_GUARDED_BY(table_.mutex_);
  const TaskFunction* function_ = nullptr;
  Closure body_{std::in_place, [this] { run_task(); }};
};

bool HostedOperations::HostedOperation::resolve() {
  const auto lack = [&](std::string_view what, std::string_view name) {
    origin_.missing =
        fmt::format("{} {} is not registered on node {}", what, in_quotes(name), local().self.id);
  };
  origin_.missing.clear();
  if (transfer_) {
    if (const std::string* name = transfer_->resolve(local().transfers.reductions)) lack("reduction", *name);
  } else if (function_ = local().operations.tasks.find(name_.text()); function_ == nullptr) {
    lack("task", name_.text());
  }
  return origin_.missing.empty();
}

void HostedOperations::HostedOperation::run_task() const {
  if (function_ == nullptr) throw NotRegistered(origin_.missing);
  function_->check_arguments(arguments_.size());
  function_->call(arguments_.bytes());
}

void HostedOperations::HostedOperation::begin(ThreadState& thread) {
  const LaunchOptions options{requests_, precondition_, priority_};
  Launch launch = Launch::of_other_node(thread, name_.text(), options, creator_, remote_requests_);
  launch.label = &label_;
  Operation& operation = transfer_ ? local().transfers.create(launch, transfer_->take(), &origin_)
                                   : create_hosted_task(launch, *destination_, body_, origin_);
  const EventId own = operation.event();
  local().events.add_first_waiter(own, *this);
  std::optional<ByteArray> reason;
  {
    // Shutdown can cancel the operation as soon as it is published. The lock keeps `fired` from deleting this
    // object meanwhile.
    const MutexLock lock(table_.mutex_);
    operation.publish_ready(thread, create_time_, ready_time_, enabler_);
    event_ = own;
    reason = std::move(cancellation_);
  }
  if (!reason && local().scheduler.activity.stage() >= Stage::CANCELLING) {
    reason.emplace(fmt::format("node {} is past its deadline for shutting down", local().self.id));
    local().scheduler.log.warn(Log::FAILED_OPERATION, [&] {
      return fmt::format("another node's launch was cancelled: {}", reason->text());
    });
  }
  if (reason) {
    Propagation propagation(thread, {});
    propagation.cancel(own, reason->bytes());
    propagation.run();
  }
  operation.queue(thread);
}

void HostedOperations::HostedOperation::fired(bool poisoned, Propagation& /*propagation*/) {
  const std::unique_ptr<HostedOperation> self(this);
  const NodeId launcher = origin_.finish.node();
  report_end(table_.cluster_.links, remote_requests_, origin_, poisoned, local().events.origins());
  {
    decltype(operations_)::node_type freed_after_unlocking;
    const MutexLock lock(table_.mutex_);
    freed_after_unlocking = table_.operations_.extract(origin_.finish.id);
  }
  table_.cluster_.links.await_room(launcher);
}

void HostedOperations::on_launch(const Incoming& incoming, ThreadState& thread) {
  const messages::Launch::Reader launch = incoming.message.getLaunch();

  HostedOperation& hosted = *std::make_unique<HostedOperation>(*this, launch, incoming.tail).release();
  {
    const MutexLock lock(mutex_);
    operations_.emplace(launch.getFinish(), &hosted);
  }
  const std::string_view name = text_from_wire(launch.getName());
  if (!cluster_.unregistered.holds(name) && hosted.resolve()) return hosted.begin(thread);
  const auto is_cancelled = [&hosted] {
    const MutexLock lock(hosted.table_.mutex_);
    return hosted.cancellation_.has_value();
  };
  cluster_.unregistered.hold(
      name, [&hosted, is_cancelled] { return hosted.resolve() || is_cancelled(); },
      [&hosted](ThreadState& releaser) {
        hosted.resolve();
        hosted.begin(releaser);
      });
}

bool HostedOperations::cancel(EventId finish, ByteSpan reason, Propagation& propagation) {
  EventId own;
  {
    const MutexLock lock(mutex_);
    const auto found = operations_.find(finish.id);
    if (found == operations_.end()) return false;
    HostedOperation& hosted = *found->second;
    hosted.table_.mutex_.assume_held();  // It is `mutex_`.
    own = hosted.event_;
    if (!own.exists() && hosted.cancellation_) return false;
    if (!own.exists()) hosted.cancellation_.emplace(reason);
  }
  return !own.exists() || propagation.cancel(own, reason);
}

void HostedOperations::on_node_gone(NodeId launcher, Propagation& propagation) {
  std::vector<EventId> orphans;
  {
    const MutexLock lock(mutex_);
    for (const auto& [finish, hosted] : operations_) {
      if (EventId{finish}.node() == launcher) orphans.push_back({finish});
    }
  }
  for (const EventId orphan : orphans)
    cancel(orphan, bytes_of(std::string_view(cluster_.links.peer(launcher).gone_reason)), propagation);
  cluster_.unregistered.review();
}

}  // namespace debrief::detail

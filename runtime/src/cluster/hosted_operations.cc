#include <debrief/runtime/faults.h>
#include <fmt/format.h>

#include "cluster/flat_messages.h"
#include "cluster/label_codec.h"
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

/// A launch that has arrived, until its local operation has been created.
struct ArrivedLaunch {
  /// Throws if the frame is damaged, or names a processor that does not exist.
  ArrivedLaunch(FlatReader reader, ReceivedRequestCache& cache, const LocalParts& local);

  /// Looks up the task or the reductions that the launch names. Returns whether all are registered.
  bool resolve(const LocalParts& local);

  FlatLaunch fixed;
  ByteSpan details;  ///< This and `arguments` are valid only as long as the frame.
  ByteArray name;
  ProfilingRequestSet requests;
  ByteSpan arguments;
  OperationLabel label;
  std::vector<EventId> subgraphs;
  std::unique_ptr<ArrivedTransfer> transfer;
  Destination* destination = nullptr;
  const TaskFunction* function = nullptr;
  std::string missing;  ///< What `resolve` did not find.

 private:
  ProfilingRequestSet read_requests(FlatReader& reader, ReceivedRequestCache& cache) const {
    const ByteSpan payloads = reader.take(fixed.payloads_bytes);
    return cache.read(fixed.request_slot, payloads, reader.take(fixed.requests_bytes));
  }
};

ArrivedLaunch::ArrivedLaunch(FlatReader reader, ReceivedRequestCache& cache, const LocalParts& local)
    : fixed(reader.take<FlatLaunch>()),
      details(reader.take(fixed.details_bytes)),
      name(reader.take(fixed.name_bytes)),
      requests(read_requests(reader, cache)),
      arguments(reader.rest()) {
  if (!details.empty()) {
    Unpacked message(details);
    const auto in = message.root<messages::LaunchDetails>();
    if (in.hasLabel()) label = read_label(in.getLabel());
    subgraphs = read_ids<EventId>(in.getSubgraphs());
    if (in.hasTransfer()) transfer = std::make_unique<ArrivedTransfer>(in.getTransfer());
  }
  if (!transfer) destination = &local.scheduler.processors.find(fixed.processor);
}

bool ArrivedLaunch::resolve(const LocalParts& local) {
  const auto lack = [&](std::string_view what, std::string_view its_name) {
    missing = fmt::format("{} {} is not registered on node {}", what, in_quotes(its_name), local.self.id);
  };
  missing.clear();
  if (transfer) {
    if (const std::string* reduction = transfer->resolve(local.transfers.reductions))
      lack("reduction", *reduction);
  } else if (function == nullptr) {
    function = local.operations.tasks.find(name.text());
    if (function == nullptr) lack("task", name.text());
  }
  return missing.empty();
}

}  // namespace

/// One hosted operation, from its arrival until its end has been reported to the launcher. The table
/// owns it.
class HostedOperations::HostedOperation final : public Waiter {
 public:
  HostedOperation(HostedOperations& table, const FlatLaunch& launch, ByteArray&& arguments)
      : table_(table),
        remote_requests_{launch.finish.node(), launch.header.set_number},
        origin_{launch.finish, {}},
        arguments_(std::move(arguments)) {}

  /// Creates the local `Operation`, and queues it. This object may have been destroyed on return.
  void begin(ArrivedLaunch& arrived, ThreadState& thread);
  void fired(bool poisoned, Propagation& propagation) override;
  bool is_relay() const override { return true; }

 private:
  friend class HostedOperations;

  void run_task() const;

  HostedOperations& table_;
  const RemoteRequestsId remote_requests_;
  HostedOperation* next_ended_ = nullptr;
  Origin origin_;
  ByteArray arguments_;
  // The local operation's finish event, once `begin` has published it.
  EventId event_ DEBRIEF_GUARDED_BY(table_.mutex_);
  // The reason for a cancellation that arrived before `begin`.
  std::unique_ptr<ByteArray> cancellation_ DEBRIEF_GUARDED_BY(table_.mutex_);
  const TaskFunction* function_ = nullptr;
  Closure body_{std::in_place, [this] { run_task(); }};
};

void HostedOperations::HostedOperation::run_task() const {
  if (function_ == nullptr) throw NotRegistered(origin_.missing);
  function_->check_arguments(arguments_.size());
  function_->call(arguments_.bytes());
}

void HostedOperations::HostedOperation::begin(ArrivedLaunch& arrived, ThreadState& thread) {
  const LocalParts& local = table_.cluster_.local;
  const FlatLaunch& fixed = arrived.fixed;
  function_ = arrived.function;
  origin_.subgraphs = std::move(arrived.subgraphs);
  origin_.missing = std::move(arrived.missing);
  const LaunchOptions options{arrived.requests, fixed.precondition, fixed.priority};
  Launch launch =
      Launch::of_other_node(thread, arrived.name.text(), options, fixed.creator, remote_requests_);
  launch.label = &arrived.label;
  Operation& operation = arrived.transfer ? local.transfers.create(launch, arrived.transfer->take(), &origin_)
                                          : create_hosted_task(launch, *arrived.destination, body_, origin_);
  const EventId own = operation.event();
  local.events.add_first_waiter(own, *this);
  std::unique_ptr<ByteArray> reason;
  {
    // Shutdown can cancel the operation as soon as it is published. The lock keeps this object from being
    // erased meanwhile.
    const MutexLock lock(table_.mutex_);
    operation.publish_ready(thread, fixed.create_time, fixed.ready_time, fixed.enabler);
    event_ = own;
    reason = std::move(cancellation_);
  }
  if (!reason && local.scheduler.activity.stage() >= Stage::CANCELLING) {
    reason = std::make_unique<ByteArray>(
        fmt::format("node {} is past its deadline for shutting down", local.self.id));
    local.scheduler.log.warn(Log::FAILED_OPERATION, [&] {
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

void HostedOperations::HostedOperation::fired(bool poisoned, Propagation& propagation) {
  HostedOperations& table = table_;
  const NodeId launcher = origin_.finish.node();
  report_end(table.cluster_.links, remote_requests_, origin_, poisoned, propagation);
  // These may be large, so they are freed at once.
  origin_.final_answer.reset();
  arguments_ = ByteArray();
  next_ended_ = table.ended_.load(std::memory_order_relaxed);
  while (!table.ended_.compare_exchange_weak(next_ended_, this, std::memory_order_release,
                                             std::memory_order_relaxed)) {
  }
  table.cluster_.links.await_room(launcher);
}

HostedOperations::HostedOperations(Cluster& cluster) : cluster_(cluster) {}
HostedOperations::~HostedOperations() = default;

void HostedOperations::on_launch(NodeId launcher, ByteSpan frame, ThreadState& thread) {
  const LocalParts& local = cluster_.local;
  ArrivedLaunch arrived(FlatReader(frame), cluster_.links.peer(launcher).received_requests, local);
  const EventId finish = arrived.fixed.finish;
  ByteArray arguments(arrived.arguments);
  HostedOperation* hosted = nullptr;
  {
    const MutexLock lock(mutex_);
    if (constexpr unsigned period = 32; ++launches_ % period == 0) erase_ended();
    if (finish.node() != launcher || operations_.find(finish.id) != nullptr)
      throw DecodeError("a launch has no finish event of its own");
    hosted = &operations_.emplace(finish.id, *this, arrived.fixed, std::move(arguments));
  }
  if (last_task_ != nullptr && last_task_->name == arrived.name.text()) arrived.function = last_task_;
  if (!cluster_.unregistered.holds(arrived.name.text()) && arrived.resolve(local)) {
    last_task_ = arrived.function;
    return hosted->begin(arrived, thread);
  }
  const auto held = std::make_shared<ArrivedLaunch>(std::move(arrived));
  const auto is_cancelled = [hosted] {
    const MutexLock lock(hosted->table_.mutex_);
    return hosted->cancellation_ != nullptr;
  };
  cluster_.unregistered.hold(
      held->name.text(), [held, &local, is_cancelled] { return held->resolve(local) || is_cancelled(); },
      [held, &local, hosted](ThreadState& releaser) {
        held->resolve(local);
        hosted->begin(*held, releaser);
      });
}

void HostedOperations::free_ended() {
  const MutexLock lock(mutex_);
  erase_ended();
}

void HostedOperations::erase_ended() {
  for (const HostedOperation* next = ended_.exchange(nullptr, std::memory_order_acquire); next != nullptr;)
    operations_.erase(std::exchange(next, next->next_ended_)->origin_.finish.id);
}

bool HostedOperations::cancel(EventId finish, ByteSpan reason, Propagation& propagation) {
  EventId own;
  {
    const MutexLock lock(mutex_);
    HostedOperation* hosted = operations_.find(finish.id);
    if (hosted == nullptr) return false;
    hosted->table_.mutex_.assume_held();  // It is `mutex_`.
    own = hosted->event_;
    if (!own.exists() && hosted->cancellation_) return false;
    if (!own.exists()) hosted->cancellation_ = std::make_unique<ByteArray>(reason);
  }
  return !own.exists() || propagation.cancel(own, reason);
}

void HostedOperations::on_node_gone(NodeId launcher, Propagation& propagation) {
  std::vector<EventId> orphans;
  {
    const MutexLock lock(mutex_);
    operations_.for_each([&](std::uint64_t finish, const HostedOperation& /*hosted*/) {
      if (EventId{finish}.node() == launcher) orphans.push_back({finish});
    });
  }
  for (const EventId orphan : orphans)
    cancel(orphan, bytes_of(std::string_view(cluster_.links.peer(launcher).gone_reason)), propagation);
  cluster_.unregistered.review();
}

}  // namespace debrief::detail

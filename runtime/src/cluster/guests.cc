#include <debrief/runtime/faults.h>
#include <fmt/format.h>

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
  for (unsigned i = 0; i < in.size(); ++i) (i == 0 ? side.field : side.choices.emplace_back()) = read(in[i]);
  return side;
}

}  // namespace

/// A transfer whose registered reductions are still known only by name.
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
                             part.getRegistered().getNamesakes()});
    }
  }

  /// Returns the name of a reduction that is still missing, or null.
  const std::string* resolve(const Reductions& reductions) {
    std::erase_if(unresolved_, [&](const Wanted& wanted) {
      return (parts_[wanted.part].reduction = reductions.find(wanted.name, wanted.namesakes)).has_value();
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
    std::uint32_t namesakes;
  };

  Rect domain_;
  std::vector<TransferPart> parts_;
  std::vector<Wanted> unresolved_;
};

/// One guest, from its arrival until the news of its end has been sent. It owns itself.
class Guests::Visit final : public Waiter {
 public:
  Visit(Guests& guests, const Node& node, messages::Launch::Reader launch, ByteSpan arguments)
      : guests_(guests),
        origin_{{launch.getFinish()}, read_ids<EventId>(launch.getSubgraphs())},
        name_(from_wire(launch.getName())),
        requests_(unpack_requests(launch.getRequests())),
        priority_(launch.getPriority()),
        creator_{launch.getCreator()},
        precondition_{launch.getPrecondition()},
        enabler_{launch.getEnabler()},
        create_time_(launch.getCreateTime()),
        ready_time_(launch.getReadyTime()),
        arguments_(arguments),
        destination_(launch.isProcessor() ? &node.processors.find({{launch.getProcessor()}}) : nullptr),
        transfer_(launch.isTransfer() ? std::make_unique<ArrivedTransfer>(launch.getTransfer()) : nullptr) {}

  /// Returns whether all that it needs has been registered.
  bool resolve(const Node& node);
  /// Makes it an operation. It may be gone on return.
  void begin(ThreadState& thread);
  void fired(bool poisoned, Propagation& propagation) override;
  bool is_relay() const override { return true; }

  // Both are guarded by the table's lock.
  EventId event;                          ///< The operation's own, once it has begun.
  std::optional<ByteArray> cancellation;  ///< The reason of one that came before that.

 private:
  void run_task() const;

  Guests& guests_;
  Origin origin_;
  const ByteArray name_;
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
  const TaskFunction* function_ = nullptr;
  Closure body_{std::in_place, [this] { run_task(); }};
};

bool Guests::Visit::resolve(const Node& node) {
  const auto lack = [&](std::string_view what, std::string_view name) {
    origin_.missing = fmt::format("{} {} is not registered on node {}", what, in_quotes(name), node.id);
  };
  origin_.missing.clear();
  if (transfer_) {
    if (const std::string* name = transfer_->resolve(node.reductions)) lack("reduction", *name);
  } else if (function_ = node.tasks.find(name_.text()); function_ == nullptr) {
    lack("task", name_.text());
  }
  return origin_.missing.empty();
}

void Guests::Visit::run_task() const {
  if (function_ == nullptr) throw NotRegistered(origin_.missing);
  function_->check_arguments(arguments_.size());
  function_->call(arguments_.bytes());
}

void Guests::Visit::begin(ThreadState& thread) {
  Node& node = thread.node;
  const LaunchOptions options{requests_, precondition_, priority_};
  const Launch launch = Launch::of_guest(thread, name_.text(), options, creator_, origin_.finish);
  Operation& operation = transfer_ ? create_transfer(launch, transfer_->take(), node.id, &origin_)
                                   : create_guest_task(launch, *destination_, body_, origin_);
  const EventId own = operation.event();
  node.events.add_first_waiter(own, *this);
  std::optional<ByteArray> reason;
  {
    // Shutdown can cancel it as soon as it is published, and `fired` then waits here.
    const std::lock_guard lock(guests_.mutex_);
    operation.publish_ready(thread, create_time_, ready_time_, enabler_);
    event = own;
    reason = std::move(cancellation);
  }
  if (!reason && node.activity.stage() >= Stage::CANCELLING) {
    reason.emplace(fmt::format("node {} is past its deadline for shutting down", node.id));
    node.log.warn(Log::FAILED_OPERATION,
                  [&] { return fmt::format("another node's launch was cancelled: {}", reason->text()); });
  }
  if (reason) {
    Propagation propagation(thread, {});
    propagation.cancel(own, reason->bytes());
    propagation.run();
  }
  operation.queue(thread);
}

void Guests::Visit::fired(bool poisoned, Propagation& propagation) {
  const std::unique_ptr<Visit> self(this);
  const NodeId launcher = origin_.finish.node();
  report_end(propagation.thread(), origin_, poisoned);
  {
    decltype(visits_)::node_type freed_after_unlocking;
    const std::lock_guard lock(guests_.mutex_);
    freed_after_unlocking = guests_.visits_.extract(origin_.finish.id);
  }
  guests_.links_.await_room(launcher);
}

void Guests::on_launch(const Incoming& incoming, ThreadState& thread) {
  const messages::Launch::Reader launch = incoming.message.getLaunch();
  const Node& node = thread.node;
  Visit& visit = *std::make_unique<Visit>(*this, node, launch, incoming.tail).release();
  {
    const std::lock_guard lock(mutex_);
    visits_.emplace(launch.getFinish(), &visit);
  }
  const std::string_view name = text_from_wire(launch.getName());
  if (!held_.holds(name) && visit.resolve(node)) return visit.begin(thread);
  const auto is_cancelled = [this, &visit] {
    const std::lock_guard lock(mutex_);
    return visit.cancellation.has_value();
  };
  held_.hold(
      name, [&visit, &node, is_cancelled] { return visit.resolve(node) || is_cancelled(); },
      [&visit](ThreadState& releaser) {
        visit.resolve(releaser.node);
        visit.begin(releaser);
      });
}

bool Guests::cancel(EventId finish, ByteSpan reason, Propagation& propagation) {
  EventId own;
  {
    const std::lock_guard lock(mutex_);
    const auto found = visits_.find(finish.id);
    if (found == visits_.end()) return false;
    Visit& visit = *found->second;
    own = visit.event;
    if (!own.exists() && visit.cancellation) return false;
    if (!own.exists()) visit.cancellation.emplace(reason);
  }
  return !own.exists() || propagation.cancel(own, reason);
}

void Guests::part_with(NodeId launcher, Propagation& propagation) {
  std::vector<EventId> orphans;
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [finish, visit] : visits_) {
      if (EventId{finish}.node() == launcher) orphans.push_back({finish});
    }
  }
  for (const EventId orphan : orphans)
    cancel(orphan, bytes_of(std::string_view(links_.peer(launcher).fate)), propagation);
  held_.review();
}

}  // namespace debrief::detail

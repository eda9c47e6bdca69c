#include "memory/instance.h"

#include <debrief/profiling/host/text.h>
#include <fmt/format.h>

#include "base/profiler.h"
#include "base/thread_bans.h"
#include "events/join.h"
#include "events/propagation.h"
#include "gpu/device.h"
#include "memory/memory_state.h"
#include "memory/numbers.h"
#include "operations/activation.h"
#include "operations/launch.h"
#include "operations/thread_state.h"

namespace debrief::detail {

using Status = InstanceReport::Status;

namespace {

/// Records that `ready` follows `after` and the call that this thread is in, unless that is another node's.
void link_call(Host& profiler, EventId ready, EventId after) {
  if (ClientCodeBan::is_in_force()) return profiler.link({EventLink::MERGE, ready, after});
  link_own_action(profiler, {EventLink::TRIGGER, ready, after, {}, link_time(profiler)});
}

}  // namespace

Instance::Instance(InstanceId id, std::string_view name, MemoryState& store, Placement&& placement,
                   std::optional<std::byte*> external)
    : Block(external ? 0 : store.room_for(placement.bytes())),
      id_(id),
      name_(name),
      store_(store),
      placement_(std::move(placement)),
      external_(external) {}

Instance::~Instance() = default;

MemoryId Instance::memory() const { return store_.id; }

Device* Instance::device() const { return store_.device; }

bool Instance::is_in_pinned_pages() const { return store_.page_lock && !external_; }

void Instance::Precondition::fired(bool poisoned, Propagation& propagation) {
  const MutexLock lock(instance.store_.mutex);
  handle(poisoned, propagation,
         this == &instance.destruction_ ? instance.destroy_after_ : propagation.cause());
}

void Instance::Precondition::handle(bool poisoned, Propagation& propagation, EventId cause) const {
  MemoryState& store = instance.store_;
  (instance.*handler)(poisoned, propagation);
  serve_promises(store, propagation, cause);
}

void Instance::submit(const Launch& launch, Propagation& propagation) {
  EventTable& events = launch.thread.events;
  const Event after = launch.options.after;
  create_after_ = after;
  // `holds_up` reads `ready_` without our lock, so it must be set before the waiter is added.
  if (events.state(after) == EventState::PENDING) ensure_ready_event(launch.thread);
  const bool waits = after.exists() && events.add_waiter(after, creation_);
  // The report is opened after that check of the precondition, so that a ready time never precedes the
  // precondition's completion. The waiter cannot run meanwhile, since the caller holds the lock.
  report_ = InstanceReport::open(launch, id_);
  if (waits) {
    ensure_ready_event(launch.thread);
  } else {
    creation_.handle(events.state(after) == EventState::POISONED, propagation);
  }
  Host& profiler = launch.thread.profiler;
  if (!profiler.wants_links()) return;
  if (ready_.exists()) return link_call(profiler, ready_, after);
  ready_ = after;  // So that the recording has the dependency, however early it finished.
}

void Instance::ensure_ready_event(EventThread& thread) {
  if (ready_.exists()) return;
  unfired_ = &thread.events.create<Join>(thread.slots, EventProducer::MERGE, 0, Join::PASS_ON);
  ready_ = unfired_->event();
  thread.events.publish(ready_);
}

void Instance::allocate(bool poisoned, Propagation& propagation) {
  store_.mutex.assume_held();
  if (poisoned)
    return fail(Status::CANCELLED_ALLOCATION, "its precondition was poisoned", propagation, create_after_);
  const Allocator::Verdict verdict = store_.allocator.allocate(*this);
  if (verdict == Allocator::Verdict::REFUSED) {
    const std::string cause = fmt::format(
        "there is no hole that large, now or after the destructions requested; "
        "{} of {} bytes are in use",
        store_.allocator.used(), store_.pages.bytes().size());
    return fail(Status::FAILED_ALLOCATION, cause, propagation);
  }
  if (fate_ != Fate::KEEP) store_.allocator.announce_release(*this);
  if (verdict == Allocator::Verdict::PLACED) return become_ready(propagation);
  state_ = State::PROMISED;
  ensure_ready_event(propagation.thread());
  if (report_) report_->promised();
}

void Instance::become_ready(Propagation& propagation) {
  state_ = State::ALLOCATED;
  if (Device* gpu = device()) {
    const std::size_t bytes = placement_.bytes();
    device_buffer_ =
        std::make_unique<DeviceBuffer>(bytes != 0 ? gpu->create_buffer(offset(), bytes) : DeviceBuffer());
  }
  if (report_) report_->allocated(store_.id, placement_.bytes(), unfired_ == nullptr);
  if (unfired_ != nullptr) std::exchange(unfired_, nullptr)->follow({}, propagation);
  destroy_if_due();
}

void Instance::fail(Status::Result result, std::string_view cause, Propagation& propagation,
                    EventId poisoned) {
  EventThread& thread = propagation.thread();
  const bool began_here = result == Status::FAILED_ALLOCATION || state_ == State::PROMISED;
  state_ = State::FAILED;
  const std::string details = fmt::format("{} was not allocated: {}", describe(), cause);
  const bool reported = report_ && std::exchange(report_, nullptr)->close({result, 0, ByteArray(details)});
  if (began_here && !reported && thread.scheduler.activity.stage() < Stage::CANCELLING) {
    thread.scheduler.log.warn(Log::FAILED_INSTANCE, [&] { return std::string(details); });
  }
  ensure_ready_event(thread);
  if (poisoned.exists()) {
    thread.events.origins().pass_on(poisoned, ready_);
  } else {
    thread.events.origins().note(ready_, details);
  }
  std::exchange(unfired_, nullptr)->settle_claimed(propagation);
  destroy_if_due();
}

void Instance::destroy(Event after, Propagation& propagation) {
  store_.mutex.assume_held();
  EventTable& events = propagation.thread().events;
  if (fate_ == Fate::DESTROY_LATER && !retry_after_ && events.state(destroy_after_) == EventState::POISONED) {
    retry_after_ = after;
    return;
  }
  if (fate_ != Fate::KEEP) throw UsageError(fmt::format("{} is already being destroyed", describe()));
  fate_ = Fate::DESTROY_LATER;
  destroy_after_ = after;
  if (state_ == State::PROMISED || state_ == State::ALLOCATED) store_.allocator.announce_release(*this);
  if (after.exists() && events.add_waiter(after, destruction_)) return;
  destruction_.handle(events.state(after) == EventState::POISONED, propagation);
}

void Instance::release(bool poisoned, Propagation& propagation) {
  fate_ = poisoned ? Fate::KEEP : Fate::DESTROY_WHEN_POSSIBLE;
  if (!poisoned) return destroy_if_due();
  if (state_ == State::PROMISED || state_ == State::ALLOCATED) keep(propagation);
  if (const std::optional<Event> after = std::exchange(retry_after_, {})) destroy(*after, propagation);
}

void Instance::keep(Propagation& propagation) {
  store_.mutex.assume_held();
  Scheduler& scheduler = propagation.thread().scheduler;
  if (scheduler.activity.stage() < Stage::CANCELLING) {
    scheduler.log.warn(Log::KEPT_INSTANCE, [this] {
      return fmt::format("{} was not destroyed, because the precondition for that was poisoned", describe());
    });
  }
  const std::vector<Block*> broken = store_.allocator.withdraw_release(*this);
  const std::string cause =
      fmt::format("it was promised room, but the destruction of {} was poisoned", printed(id_));
  for (Block* block : broken)
    static_cast<Instance*>(block)->fail(Status::CANCELLED_ALLOCATION, cause, propagation, destroy_after_);
}

void Instance::destroy_if_due() {
  if (fate_ != Fate::DESTROY_WHEN_POSSIBLE || (state_ != State::ALLOCATED && state_ != State::FAILED)) return;
  const bool has_room = std::exchange(state_, State::DESTROYED) == State::ALLOCATED;
  if (holds_.fetch_sub(1, std::memory_order_acq_rel) == 1) erase_self(has_room);
}

void Instance::unpin(Propagation& propagation) {
  if (holds_.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
  MemoryState& store = store_;
  const MutexLock lock(store.mutex);
  erase_self(true);
  serve_promises(store, propagation, propagation.cause());
}

void Instance::erase_self(bool has_room) {
  store_.mutex.assume_held();
  if (has_room) store_.allocator.release(*this);
  if (report_) report_->close({Status::DESTROYED_SUCCESSFULLY});
  const InstanceId id = id_;  // A copy, since the key must outlive the erased object.
  store_.instances.erase(id.id);
}

void Instance::serve_promises(MemoryState& store, Propagation& propagation, EventId cause) {
  store.mutex.assume_held();
  Host& profiler = propagation.thread().profiler;
  while (Block* block = store.allocator.place_next()) {
    auto& promised = static_cast<Instance&>(*block);
    if (cause.exists()) {
      profiler.link({.kind = EventLink::MERGE, .event = promised.ready_, .after = cause});
    } else {
      link_call(profiler, promised.ready_, {});
    }
    promised.become_ready(propagation);
  }
}

void Instance::list_reliances(const MemoryState& store, std::vector<Reliance>& reliances) {
  store.mutex.assume_held();
  for (const auto& [promised, released] : store.allocator.reliances()) {
    const Event ready = static_cast<const Instance&>(*promised).ready_;
    const auto& old = static_cast<const Instance&>(*released);
    if (old.fate_ == Fate::DESTROY_LATER) reliances.push_back({ready, old.destroy_after_});
    if (old.state_ == State::PROMISED) reliances.push_back({ready, old.ready_});
  }
}

std::size_t Instance::fail_circular_promises(MemoryState& store,
                                             const std::function<bool(EventId, EventId)>& depends,
                                             Propagation& propagation) {
  store.mutex.assume_held();
  const auto awaits = [&](const Block& released, const Block& promised) {
    const auto& old = static_cast<const Instance&>(released);
    return old.fate_ == Fate::DESTROY_LATER &&
           depends(static_cast<const Instance&>(promised).ready_, old.destroy_after_);
  };
  const std::vector<Allocator::Reliance> cycles = store.allocator.break_cycles(awaits);
  for (const auto& [promised, released] : cycles) {
    const auto& old = static_cast<const Instance&>(*released);
    const std::string cause = fmt::format(
        "it is in a cycle: it was promised the room of {}, whose destruction waits for {}, which cannot "
        "trigger before this instance is ready; no other room is large enough",
        old.describe(), printed(old.destroy_after_));
    static_cast<Instance*>(promised)->fail(Status::FAILED_ALLOCATION, cause, propagation);
  }
  store.allocator.renew_effort();
  serve_promises(store, propagation, {});
  return cycles.size();
}

void Instance::answer_for_shutdown() {
  if (!report_ || is_destroyed()) return;  // If destroyed, the last `unpin` answers.
  const bool allocated = state_ == State::ALLOCATED;
  const std::string details = allocated ? "" : describe() + " was still awaiting allocation at shutdown";
  std::exchange(report_, nullptr)
      ->close({allocated ? Status::ALLOCATED : Status::AWAITING_ALLOCATION, 0, ByteArray(details)});
}

std::span<std::byte> Instance::storage() const {
  return {external_.value_or(store_.pages.bytes().data() + offset()), placement_.bytes()};
}

FieldView Instance::view(const Field& field) const { return placement_.view(storage().data(), field); }

const DeviceBuffer& Instance::device_buffer() const {
  if (!device_buffer_->failure.empty()) throw DeviceError(describe() + ": " + device_buffer_->failure);
  return *device_buffer_;
}

void Instance::check_is_on_device() const {
  if (device() == nullptr) throw UsageError(fmt::format("{} is not on a GPU", describe()));
  if (!has_storage()) throw UsageError(describe_lack_of_storage());
}

std::string Instance::describe_lack_of_storage() const {
  return fmt::format("{} has no storage: {}", describe(),
                     state_ == State::FAILED ? "its allocation failed" : "wait until it is ready");
}

std::string Instance::describe_wait() const {
  return fmt::format("{} is ready at {}, and is waiting for {}", describe(), printed(ready_),
                     state_ == State::AWAITING_PRECONDITION ? "its precondition"
                                                            : "the destructions that will make its room");
}

const Field& Instance::checked_field(FieldID id, std::optional<std::size_t> value_bytes,
                                     NumberType value_type) const {
  const Field* found = placement_.find(id);
  if (found == nullptr) throw UsageError(fmt::format("{} has no field {}", describe(), id));
  if (value_bytes && found->size != *value_bytes) {
    throw UsageError(fmt::format("field {} of {} holds values of {} bytes, but the accessor's have {}", id,
                                 describe(), found->size, *value_bytes));
  }
  if (!are_alike(type_of(*found), value_type)) {
    throw UsageError(fmt::format("field {} of {} holds {}, but the accessor is for {}", id, describe(),
                                 name_of(found->type), name_of(value_type)));
  }
  return *found;
}

FieldView Instance::checked_view(Field field, std::size_t alignment) const {
  const Field& found = checked_field(field.id, field.size, field.type);
  if (device() != nullptr)
    throw UsageError(fmt::format("the host cannot reach {}: copy it to a system memory", describe()));
  if (!has_storage()) throw UsageError(describe_lack_of_storage());
  const FieldView result = view(found);
  if (alignment > granule || reinterpret_cast<std::uintptr_t>(result.first) % alignment != 0) {
    throw UsageError(
        fmt::format("field {} of {} is not aligned to {} bytes", field.id, describe(), alignment));
  }
  return result;
}

std::string Instance::describe() const {
  return fmt::format("{} ({}, {} bytes in {})", printed(id_), in_quotes(name_.text().substr(0, 200)),
                     placement_.bytes(), printed(store_.id));
}

}  // namespace debrief::detail

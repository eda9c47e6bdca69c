#include "memory/instance.h"

#include <debrief/profiling/detail/text.h>
#include <fmt/core.h>

#include "events/join.h"
#include "events/propagation.h"
#include "operations/launch.h"

namespace debrief::detail {

using Status = InstanceReport::Status;

Instance::Instance(InstanceId id, std::string_view name, Store& store, Placement placement,
                   std::optional<std::byte*> external)
    : Block(external ? 0 : (placement.bytes() + granule - 1) / granule * granule),
      id_(id),
      name_(name),
      store_(store),
      placement_(std::move(placement)),
      external_(external) {}

void Instance::Precondition::fired(bool poisoned, Propagation& propagation) {
  Store& store = instance.store_;
  const std::lock_guard lock(store.mutex);
  (instance.*handler)(poisoned, propagation);
  serve_promises(store, propagation);
}

void Instance::submit(const Launch& launch) {
  {
    // Outside the lock, as it may answer a request.
    std::unique_ptr<InstanceReport> report = InstanceReport::open(launch, id_);
    const std::lock_guard lock(store_.mutex);
    report_ = std::move(report);
    if (launch.options.after.state() == EventState::PENDING) ensure_ready_event(launch.thread);
  }
  Propagation propagation(launch.thread, {});
  propagation.subscribe(launch.options.after, creation_);
  propagation.run();
}

void Instance::ensure_ready_event(ThreadState& thread) {
  if (ready_.exists()) return;
  unfired_ = &thread.node.events.create<Join>(thread.slots, Occupant::MERGE, 0, Join::PASS_ON);
  ready_ = unfired_->event();
  thread.node.events.publish(ready_);
}

void Instance::allocate(bool poisoned, Propagation& propagation) {
  if (poisoned) return fail(Status::CANCELLED_ALLOCATION, "its precondition was poisoned", propagation);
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
  if (report_) report_->allocated(store_.id, placement_.bytes());
  if (unfired_ != nullptr) std::exchange(unfired_, nullptr)->follow({}, propagation);
  vanish_if_due(propagation);
}

void Instance::fail(Status::Result result, std::string_view cause, Propagation& propagation) {
  ThreadState& thread = propagation.thread();
  const bool began_here = result == Status::FAILED_ALLOCATION || state_ == State::PROMISED;
  state_ = State::FAILED;
  const std::string details = fmt::format("{} was not allocated: {}", describe(), cause);
  const bool reported = report_ && std::exchange(report_, nullptr)->close({result, 0, ByteArray(details)});
  if (began_here && !reported && thread.node.activity.stage() < Stage::CANCELLING) {
    thread.node.log.warn(Log::FAILED_INSTANCE, [&] { return std::string(details); });
  }
  ensure_ready_event(thread);
  std::exchange(unfired_, nullptr)->settle_claimed(propagation);
  vanish_if_due(propagation);
}

void Instance::destroy(Event after, ThreadState& thread) {
  thread.node.events.state(after);
  {
    const std::lock_guard lock(store_.mutex);
    if (fate_ != Fate::KEEP) throw UsageError(fmt::format("{} is already being destroyed", describe()));
    fate_ = Fate::DESTROY_LATER;
    if (state_ == State::PROMISED || state_ == State::ALLOCATED) store_.allocator.announce_release(*this);
  }
  Propagation propagation(thread, {});
  propagation.subscribe(after, destruction_);
  propagation.run();
}

void Instance::release(bool poisoned, Propagation& propagation) {
  fate_ = poisoned ? Fate::KEEP : Fate::DESTROY_WHEN_POSSIBLE;
  if (!poisoned) return vanish_if_due(propagation);
  if (state_ != State::PROMISED && state_ != State::ALLOCATED) return;

  Node& node = propagation.thread().node;
  if (node.activity.stage() < Stage::CANCELLING) {
    node.log.warn(Log::KEPT_INSTANCE, [this] {
      return fmt::format("{} was not destroyed, because the precondition for that was poisoned", describe());
    });
  }
  const std::vector<Block*> broken = store_.allocator.withdraw_release(*this);
  const std::string cause =
      fmt::format("it was promised room, but the destruction of {} was poisoned", printed(id_));
  for (Block* block : broken)
    static_cast<Instance*>(block)->fail(Status::CANCELLED_ALLOCATION, cause, propagation);
}

void Instance::vanish_if_due(Propagation& propagation) {
  if (fate_ != Fate::DESTROY_WHEN_POSSIBLE || (state_ != State::ALLOCATED && state_ != State::FAILED)) return;
  if (state_ == State::ALLOCATED) store_.allocator.release(*this);
  state_ = State::DESTROYED;
  if (report_) std::exchange(report_, nullptr)->close({Status::DESTROYED_SUCCESSFULLY});
  propagation.thread().node.memories.forget(id_);
}

void Instance::serve_promises(Store& store, Propagation& propagation) {
  while (Block* block = store.allocator.place_next())
    static_cast<Instance*>(block)->become_ready(propagation);
}

void Instance::answer_for_shutdown() {
  const std::lock_guard lock(store_.mutex);
  if (!report_) return;
  const bool allocated = state_ == State::ALLOCATED;
  const std::string details = allocated ? "" : describe() + " was still awaiting allocation at shutdown";
  std::exchange(report_, nullptr)
      ->close({allocated ? Status::ALLOCATED : Status::AWAITING_ALLOCATION, 0, ByteArray(details)});
}

Event Instance::ready() const {
  const std::lock_guard lock(store_.mutex);
  return ready_;
}

FieldView Instance::view(Field field, std::size_t alignment) const {
  const Field* found = placement_.find(field.id);
  if (found == nullptr) throw UsageError(fmt::format("{} has no field {}", describe(), field.id));
  if (found->size != field.size || alignment > granule) {
    throw UsageError(
        fmt::format("field {} of {} holds values of {} bytes, aligned to at most {}; the accessor's have "
                    "{}, aligned to {}",
                    field.id, describe(), found->size, granule, field.size, alignment));
  }
  const std::lock_guard lock(store_.mutex);
  if (state_ != State::ALLOCATED) {
    const bool is_waiting = state_ == State::GATED || state_ == State::PROMISED;
    throw UsageError(fmt::format("{} has no storage: {}", describe(),
                                 is_waiting ? "wait until it is ready" : "it failed, or has been destroyed"));
  }
  const FieldView view = placement_.view(external_.value_or(store_.pages.bytes().data() + offset()), *found);
  if (reinterpret_cast<std::uintptr_t>(view.first) % alignment != 0) {
    throw UsageError(
        fmt::format("field {} of {} is not aligned to {} bytes", field.id, describe(), alignment));
  }
  return view;
}

std::string Instance::describe() const {
  return fmt::format("{} ({}, {} bytes in {})", printed(id_), quoted(name_.text().substr(0, 200)),
                     placement_.bytes(), printed(store_.id));
}

}  // namespace debrief::detail

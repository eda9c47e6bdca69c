#include "barriers/barriers.h"

#include <debrief/profiling/host/text.h>
#include <debrief/runtime/barrier.h>
#include <fmt/format.h>

#include "barriers/barrier.h"
#include "base/profiler.h"
#include "events/propagation.h"
#include "operations/thread_state.h"

namespace debrief::detail {
namespace {

/// An arrival that waits for its precondition. It deletes itself when that fires.
class DeferredArrival final : public Waiter {
 public:
  DeferredArrival(BarrierState& barrier, EventId phase, const BarrierState::Arrival& arrival)
      : barrier_(barrier), phase_(phase), arrival_(arrival) {}

  void fired(bool poisoned, Propagation& propagation) override {
    const std::unique_ptr<DeferredArrival> self(this);
    barrier_.count(phase_, arrival_, poisoned, propagation);
  }
  bool is_relay() const override { return true; }
  EventId holds_up() const override { return phase_; }

 private:
  BarrierState& barrier_;
  const EventId phase_;
  const BarrierState::Arrival arrival_;
};

}  // namespace

Barriers::Barriers(NodeId node, PoisonOrigins& origins)
    : origins_(origins),
      node_(node),
      base_number_(last_number_ < limits::phases_per_barrier / 2 ? last_number_ : 0) {
  last_number_ = base_number_;
}

Barriers::~Barriers() = default;

EventId Barriers::create(std::string_view name, std::uint32_t arrivals) {
  if (arrivals == 0)
    throw UsageError(fmt::format("barrier {} must expect at least one arrival", in_quotes(name)));
  BarrierState* state = nullptr;
  if (const MutexLock lock(mutex_); !spare_.empty()) {
    state = spare_.back();
    spare_.pop_back();
  } else if (states_.size() < limits::barriers) {
    state = states_.emplace_back(std::make_unique<BarrierState>(*this, states_.size())).get();
  } else {
    throw LimitError(fmt::format("at most {} barriers can exist at once", limits::barriers));
  }
  return state->open(clip_name(name, limits::data_bytes), arrivals);
}

void Barriers::reuse(BarrierState& state) {
  const MutexLock lock(mutex_);
  spare_.push_back(&state);
}

BarrierState& Barriers::of(EventId phase) const {
  const std::uint64_t index = BarrierState::index_of(phase);
  if (is_phase(phase) && phase.node() == node_ && index < states_.size()) return *states_[index];
  BarrierState::throw_unknown(phase);
}

EventState Barriers::state(EventId phase) { return of(phase).state(phase); }

bool Barriers::add_waiter(EventId phase, Waiter& waiter) { return of(phase).add_waiter(phase, waiter); }

bool Barriers::remove_waiter(EventId phase, Waiter& waiter) { return of(phase).remove_waiter(phase, waiter); }

bool Barriers::cancel(EventId phase, ByteSpan reason, Propagation& propagation) {
  return of(phase).cancel(phase, reason, propagation);
}

void Barriers::destroy(EventId phase, EventThread& thread, EventId cause) const {
  Propagation propagation(thread, cause);
  of(phase).destroy(phase, propagation);
  propagation.run();
}

std::size_t Barriers::cancel_all(ByteSpan reason, Propagation& propagation) const {
  std::size_t cancelled = 0;
  states_.for_each([&](const auto& state) { cancelled += state->cancel_all(reason, propagation); });
  return cancelled;
}

std::vector<std::string> Barriers::describe_awaited(std::size_t limit) const {
  std::vector<std::string> sentences;
  states_.for_each([&](const auto& state) { state->describe_awaited(sentences, limit); });
  return sentences;
}

void Barriers::for_each_pending(const std::function<void(EventId, const WaiterList&)>& visit) const {
  states_.for_each([&](const auto& state) { state->for_each_pending(visit); });
}

void arrive_at(const Barriers& barriers, ThreadState& thread, EventId phase,
               const BarrierState::Arrival& arrival) {
  BarrierState& barrier = barriers.of(phase);
  const EventState precondition = thread.events.state(arrival.precondition);
  if (!barrier.promise(phase, arrival.count, thread)) return;
  Propagation propagation(thread, arrival.task);
  if (precondition == EventState::PENDING) {
    propagation.subscribe(arrival.precondition,
                          *std::make_unique<DeferredArrival>(barrier, phase, arrival).release());
  } else {
    barrier.count(phase, arrival, precondition == EventState::POISONED, propagation);
  }
  propagation.run();
}

}  // namespace debrief::detail

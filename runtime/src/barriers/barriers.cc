// The table of barriers, and the public calls that go through it.
#include "barriers/barriers.h"

#include <debrief/profiling/detail/text.h>
#include <debrief/runtime/barrier.h>
#include <fmt/format.h>

#include "barriers/barrier.h"
#include "cluster/remote.h"
#include "events/propagation.h"
#include "operations/activation.h"
#include "operations/launch.h"

namespace debrief {
namespace detail {
namespace {

/// An arrival that waits for its precondition. It owns itself.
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

Barriers::Barriers(NodeId node)
    : node_(node), base_number_(last_number_ < limits::phases_per_barrier / 2 ? last_number_ : 0) {
  last_number_ = base_number_;
}

Barriers::~Barriers() = default;

EventId Barriers::create(std::string_view name, std::uint32_t arrivals) {
  if (arrivals == 0)
    throw UsageError(fmt::format("barrier {} must expect at least one arrival", in_quotes(name)));
  BarrierState* state = nullptr;
  if (const std::lock_guard lock(mutex_); !spare_.empty()) {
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
  const std::lock_guard lock(mutex_);
  spare_.push_back(&state);
}

BarrierState& Barriers::of(EventId phase) const {
  const std::uint64_t index = BarrierState::index_of(phase);
  if (is_phase(phase) && phase.node() == node_ && index < states_.size()) return *states_[index];
  BarrierState::throw_unknown(phase);
}

EventState Barriers::state(EventId phase) const { return of(phase).state(phase); }

bool Barriers::add_waiter(EventId phase, Waiter& waiter) const { return of(phase).add_waiter(phase, waiter); }

bool Barriers::remove_waiter(EventId phase, Waiter& waiter) const {
  return of(phase).remove_waiter(phase, waiter);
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

void arrive_at(ThreadState& thread, EventId phase, const BarrierState::Arrival& arrival) {
  BarrierState& barrier = thread.node.barriers.of(phase);
  const EventState precondition = thread.node.events.state(arrival.precondition);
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

}  // namespace detail

using namespace detail;

Barrier Barrier::create(std::string_view name, std::uint32_t arrivals) {
  const Caller caller;
  caller.check_can_create_events();
  return Barrier(caller.node().barriers.create(name, arrivals));
}

void Barrier::arrive(std::uint32_t count, Event after) const {
  const Caller caller;
  ThreadState& thread = caller.thread();
  if (!exists()) BarrierState::throw_unknown(*this);
  if (count == 0) throw UsageError("an arrival must count for at least one");
  if (after == *this)
    throw UsageError(fmt::format("an arrival at {} cannot follow that phase", printed(*this)));
  const BarrierState::Arrival arrival{{current_task(thread), Processor::current(), after}, count};
  const bool is_foreign = thread.node.is_foreign(*this);
  if (!is_foreign && thread.node.standing.any(thread.standing)) thread.node.budget.pace(thread);
  const EventLink link{EventLink::ARRIVAL, *this, after, current_actor(thread), Recording::stamp()};
  is_foreign ? remote::arrive(thread.node, *this, arrival, count) : arrive_at(thread, *this, arrival);
  Recording::link(link);
}

Barrier Barrier::next() const {
  const Caller caller;
  Node& own = caller.node();
  return Barrier(own.is_foreign(*this) ? remote::next_phase(own, *this) : own.barriers.of(*this).next(*this));
}

void Barrier::add_requests(const ProfilingRequestSet& requests) const {
  const Caller caller;
  const LaunchOptions options{.requests = requests};
  Launch launch(caller.thread(), "a request on a phase", options);
  launch.has_standing_requests = false;  // Those come with the first arrival.
  if (caller.node().is_foreign(*this)) return remote::add_requests(launch, *this);
  caller.node().barriers.of(*this).add_requests(*this, launch);
}

void Barrier::destroy() const {
  const Caller caller;
  if (caller.node().is_foreign(*this)) return remote::destroy_barrier(caller.node(), *this);
  Propagation propagation(caller.thread(), current_task(caller.thread()));
  caller.node().barriers.of(*this).destroy(*this, propagation);
  propagation.run();
}

}  // namespace debrief

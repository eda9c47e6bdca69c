#include "barriers/barrier.h"

#include <debrief/profiling/host/text.h>
#include <debrief/profiling/shortfalls.h>
#include <fmt/format.h>

#include "barriers/barriers.h"
#include "base/profiler.h"
#include "delivery/routing_sink.h"
#include "events/propagation.h"
#include "operations/launch.h"
#include "operations/thread_state.h"

namespace debrief::detail {

using namespace ProfilingMeasurements;

namespace {

OperationStatus cancelled_for(ByteSpan reason) {
  return {OperationStatus::CANCELLED, Faults::ERROR_CANCELLED, ByteArray(reason)};
}

Explanation explain_phase_absence(ProfilingMeasurementID id) {
  if (id == PMID_OP_BARRIER_ARRIVALS) return {AbsenceReason::NOT_REACHED, "nothing arrived at the phase"};
  return explain_inapplicable(id);
}

}  // namespace

BarrierState::BarrierState(Barriers& table, std::uint64_t index)
    : table_(table),
      id_bits_(std::uint64_t{table.node_} << node_shift | phase_flag | index << number_bits),
      first_(table.base_number_),
      first_open_(first_),
      end_(first_) {}

BarrierState::~BarrierState() { Barriers::last_number_ = std::max(Barriers::last_number_, end_); }

void BarrierState::throw_unknown(EventId phase) {
  throw UsageError(phase.exists() ? fmt::format("{} is not an event of this runtime", printed(phase))
                                  : "this barrier was not made by Barrier::create");
}

EventId BarrierState::open(std::string_view name, std::uint32_t arrivals) {
  const MutexLock lock(mutex_);
  name_ = name;
  expected_ = arrivals;
  is_destroyed_ = false;
  first_ = end_++;
  return id_of(first_);
}

BarrierState::Number BarrierState::number_of(EventId phase) const {
  const auto number = static_cast<Number>(phase.id & ((1U << number_bits) - 1));
  if (number < table_.base_number_ || number >= end_) throw_unknown(phase);
  return number;
}

BarrierState::Phase* BarrierState::pending(Number number) {
  if (number < first_open_) return nullptr;
  Phase& phase = phases_[number];
  return phase.has_fired ? nullptr : &phase;
}

EventState BarrierState::state(EventId phase) {
  const MutexLock lock(mutex_);
  const Number number = number_of(phase);
  if (number >= first_open_) {
    const auto found = phases_.find(number);
    if (found == phases_.end() || !found->second.has_fired) return EventState::PENDING;
  }
  if (!table_.poisoned_.contains(phase)) return EventState::TRIGGERED;
  if (is_destroyed_ || number < first_)
    if_memory_allows(
        [&] { table_.origins_.note(phase, printed(phase) + " is a phase of a destroyed barrier"); });
  return EventState::POISONED;
}

bool BarrierState::add_waiter(EventId phase, Waiter& waiter) {
  const MutexLock lock(mutex_);
  Phase* open = pending(number_of(phase));
  if (open != nullptr) open->waiters.push(waiter);
  return open != nullptr;
}

bool BarrierState::remove_waiter(EventId phase, Waiter& waiter) {
  const MutexLock lock(mutex_);
  Phase* open = pending(number_of(phase));
  return open != nullptr && open->waiters.remove(waiter);
}

EventId BarrierState::next(EventId phase) {
  const MutexLock lock(mutex_);
  const Number number = number_of(phase);
  if (is_destroyed_ || number < first_) {
    // A destroyed barrier's last phase is poisoned. Stopping at a poisoned phase therefore keeps a stale
    // handle from advancing into the next barrier's phases.
    return table_.poisoned_.contains(phase) ? phase : id_of(number + 1);
  }
  if (number + 1 - first_ == limits::phases_per_barrier) {
    throw LimitError(
        fmt::format("barrier {} has had its {} phases", in_quotes(name_), limits::phases_per_barrier));
  }
  end_ = std::max(end_, number + 2);
  return id_of(number + 1);
}

void BarrierState::add_requests(EventId phase, const Launch& launch) {
  const MutexLock lock(mutex_);
  const Number number = number_of(phase);
  Phase* open = pending(number);
  if (open == nullptr)
    throw UsageError(fmt::format("{} cannot take requests: it has fired", describe(number)));
  if (open->requests.set.request_count() + launch.options.requests.request_count() >
      limits::requests_per_set) {
    throw LimitError(
        fmt::format("{} can have at most {} requests", describe(number), limits::requests_per_set));
  }
  launch.take_requests(open->requests.set, open->requests.routes, StandingRequests::OPERATIONS);
}

bool BarrierState::promise(EventId phase, std::uint32_t count, ThreadState& thread) {
  const MutexLock lock(mutex_);
  const Number number = number_of(phase);
  Phase* open = pending(number);
  if (open == nullptr && table_.poisoned_.contains(phase)) return false;
  if (const std::uint32_t lacking = open != nullptr ? expected_ - open->promised : 0; count > lacking) {
    throw UsageError(
        fmt::format("too many arrivals at {}: {} came, and it lacks {}", describe(number), count, lacking));
  }
  if (std::exchange(open->promised, open->promised + count) == 0) {
    Launch(thread, name_, {}, {})
        .take_requests(open->requests.set, open->requests.routes, StandingRequests::OPERATIONS);
  }
  return true;
}

void BarrierState::count(EventId phase, Arrival arrival, bool poisoned, Propagation& propagation) {
  const MutexLock lock(mutex_);
  Phase* open = pending(number_of(phase));
  if (open == nullptr) return;
  arrival.time = Clock::now();  // Even without requests, since one may still be added.
  OperationBarrierArrivals& arrivals = open->arrivals;
  if (arrivals.arrived == 0) open->first_arrival_time = arrival.time;
  arrivals.arrived += arrival.count;
  arrivals.previous_time = std::exchange(arrivals.last, arrival).time;
  if (poisoned && !open->poisoned_precondition.exists()) open->poisoned_precondition = arrival.precondition;
  advance(propagation);
}

bool BarrierState::cancel(EventId phase, ByteSpan reason, Propagation& propagation) {
  const MutexLock lock(mutex_);
  const Number number = number_of(phase);
  Phase* open = pending(number);
  if (open == nullptr) return false;
  fire(number, *open, cancelled_for(reason), propagation);
  advance(propagation);
  return true;
}

void BarrierState::destroy(EventId phase, Propagation& propagation) {
  const MutexLock lock(mutex_);
  if (number_of(phase) < first_ || is_destroyed_) {
    // Shutdown destroys every barrier, so a second destruction is not the client's mistake then.
    if (propagation.thread().scheduler.activity.stage() >= Stage::CANCELLING) return;
    throw UsageError(fmt::format("the barrier of {} has already been destroyed", printed(phase)));
  }
  cancel_short_of(expected_, bytes_of(std::string_view("the barrier was destroyed")), propagation);
}

std::size_t BarrierState::cancel_all(ByteSpan reason, Propagation& propagation) {
  const MutexLock lock(mutex_);
  return expected_ == 0 ? 0 : cancel_short_of(std::uint64_t{expected_} + 1, reason, propagation);
}

std::size_t BarrierState::cancel_short_of(std::uint64_t promised, ByteSpan reason, Propagation& propagation) {
  if (!std::exchange(is_destroyed_, true)) {
    // The last phase must be poisoned (see `next`), so add one if it would not be. Adding it only then means
    // that barriers used alike leave equal gaps in the poison set, which stores those compactly.
    const Phase* last = pending(end_ - 1);
    if (last == nullptr || last->promised >= promised) ++end_;
  }
  std::size_t cancelled = 0;
  for (Number number = first_open_; number < end_; ++number) {
    Phase* open = pending(number);
    if (open == nullptr || open->promised >= promised) continue;
    fire(number, *open, cancelled_for(reason), propagation);
    ++cancelled;
    advance(propagation);
  }
  return cancelled;
}

void BarrierState::advance(Propagation& propagation) {
  while (!phases_.empty() && phases_.begin()->first == first_open_) {
    Phase& phase = phases_.begin()->second;
    if (!phase.has_fired) {
      if (phase.arrivals.arrived < expected_) return;
      Status status;
      if (phase.poisoned_precondition.exists()) {
        status = {Status::COMPLETED_WITH_ERRORS, Faults::ERROR_POISONED_EVENT,
                  ByteArray(bytes_of(phase.poisoned_precondition))};
      }
      if (first_open_ != first_)
        propagation.thread().profiler.link(
            {EventLink::NEXT_PHASE, id_of(first_open_), id_of(first_open_ - 1)});
      fire(first_open_, phase, status, propagation);
    }
    phases_.erase(phases_.begin());
    ++first_open_;
  }
  if (!is_destroyed_ || first_open_ < end_) return;
  expected_ = 0;
  if (end_ < limits::phases_per_barrier) table_.reuse(*this);
}

void BarrierState::fire(Number number, Phase& phase, const Status& status, Propagation& propagation) {
  if (!phase.requests.set.empty()) answer(number, phase, status, propagation);
  if (!status.succeeded()) {
    // Every destruction cancels an unused phase. Notes on those would crowd out real failures, so `state`
    // makes one only if it is asked.
    const bool is_unused = is_destroyed_ && phase.promised == 0 && phase.waiters.empty();
    if (!is_unused) table_.origins_.note_ending(id_of(number), describe(number), status);
    table_.poisoned_.insert(id_of(number));
  }
  phase.has_fired = true;
  propagation.tell_later(std::exchange(phase.waiters, {}), !status.succeeded());
}

void BarrierState::answer(Number number, const Phase& phase, const Status& status,
                          Propagation& propagation) const {
  ThreadState& thread = ThreadState::of(propagation.thread());
  OperationBarrierArrivals arrivals = phase.arrivals;
  arrivals.phase = number - first_;
  arrivals.expected = expected_;
  const bool started = arrivals.arrived != 0;
  const Timestamp now = Clock::now();
  Ending ending{.status = status,
                .start_time = phase.first_arrival_time,
                .end_time = arrivals.last.time,
                .complete_time = now};
  if (status.result == Status::CANCELLED) {
    ending.end_time = started ? INVALID_TIMESTAMP : now;
    if (started) ending.status.result = Status::TERMINATED_EARLY;
  }

  OperationRecord record(name_);
  record.create_time = phase.create_time;
  record.ready_time = phase.first_arrival_time;
  if (status.result != Status::CANCELLED) record.enabler = propagation.cause();
  RoutedCollection answers(thread, phase.requests);
  answers.sink.set_subject(id_of(number));
  ProfilingMeasurementCollection& collection = answers.collection;
  record.add_measurements({.id = id_of(number), .kind = OperationKind::BARRIER_PHASE, .was_ready = started},
                          ending, collection);
  if (started) collection.add_measurement(arrivals, false);
  collection.send_responses(explain_phase_absence);
}

void BarrierState::describe_awaited(std::vector<std::string>& sentences, std::size_t limit) {
  const MutexLock lock(mutex_);
  for (const auto& [number, phase] : phases_) {
    if (sentences.size() >= limit) return;
    if (phase.waiters.empty()) continue;
    sentences.push_back(fmt::format("{} ({}) has {} of {} arrivals{}", describe(number),
                                    printed(id_of(number)), phase.arrivals.arrived, expected_,
                                    number > first_open_ ? ", and an earlier phase has not fired" : ""));
  }
}

void BarrierState::for_each_pending(const std::function<void(EventId, const WaiterList&)>& visit) {
  const MutexLock lock(mutex_);
  for (const auto& [number, phase] : phases_) {
    if (!phase.has_fired) visit(id_of(number), phase.waiters);
  }
}

std::string BarrierState::describe(Number number) const {
  if (number < first_) return "a phase of a destroyed barrier";
  return fmt::format("phase {} of barrier {}", number - first_, in_quotes(name_));
}

}  // namespace debrief::detail

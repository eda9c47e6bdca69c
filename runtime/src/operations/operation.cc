#include "operations/operation.h"

#include <debrief/profiling/detail/text.h>
#include <fmt/format.h>

#include "cluster/remote.h"
#include "events/propagation.h"
#include "operations/activation.h"
#include "operations/launch.h"
#include "operations/wait.h"

namespace debrief::detail {

using namespace ProfilingMeasurements;

namespace {

/// Whether the trouble began here, as opposed to being passed on or asked for.
bool is_source_of_failure(const OperationStatus& status) {
  return !status.succeeded() && status.error_code != Faults::ERROR_CANCELLED && !status.poisoned_event();
}

int depth_of_launch(const ThreadState& launcher) {
  const Activation* parent = launcher.activation;
  if (parent == nullptr || !launcher.node.blocked.is_crowded()) return 0;
  return parent->operation != nullptr ? (parent->operation->depth() + 1) % BlockedTasks::depths : 1;
}

}  // namespace

/// Ends the wait of a cancelled operation. It runs on that operation's worker, so it races with nothing.
class Operation::Interruption final : public Job {
 public:
  Interruption(EventId event, bool insist) : Job(before_all), event_(event), insist_(insist) {}

  void run(ThreadState& thread) noexcept override {
    const std::unique_ptr<Interruption> self(this);
    Interruptible* wait = nullptr;
    if (const EventTable::Lock lock(thread.node.events, event_); lock) {
      wait = static_cast<Operation&>(lock.occupant()).wait_;
    }
    if (wait != nullptr) wait->interrupt(insist_);
  }

 private:
  const EventId event_;
  const bool insist_;
};

Operation::Operation(EventId event, const Launch& launch, Destination& destination)
    : Occupant(event),
      Job(rank_to_start(launch.options.priority, depth_of_launch(launch.thread))),
      destination_(destination),
      record_(launch) {}

void Operation::submit(ThreadState& thread) {
  // The clock is read second, so that nothing is ready before its precondition completed.
  const bool ready = thread.node.events.state(record_.precondition) == EventState::TRIGGERED;
  const Timestamp now = stamp();
  if (ready) {
    record_.ready_time = now;
    acquire(thread);
    phase_.store(Phase::READY, std::memory_order_relaxed);
  }
  Recording::link_launch(event(), thread);
  publish(thread, now);
  if (ready) {
    queue(thread);
  } else {
    Propagation propagation(thread, {});
    propagation.subscribe(record_.precondition, *this);
    propagation.run();
  }
}

void Operation::publish(ThreadState& thread, Timestamp create_time) {
  record_.create_time = create_time;
  thread.tally.begun.add();
  thread.node.events.publish(event());
}

void Operation::publish_ready(Propagation& propagation, Timestamp create_time) {
  record_.create_time = create_time;
  record_.become_ready(propagation);
  acquire(propagation.thread());
  phase_.store(Phase::READY, std::memory_order_relaxed);
  publish(propagation.thread(), create_time);
}

void Operation::publish_ready(ThreadState& thread, Timestamp create_time, Timestamp ready_time,
                              EventId enabler) {
  record_.ready_time = ready_time;
  record_.enabler = enabler;
  acquire(thread);
  phase_.store(Phase::READY, std::memory_order_relaxed);
  publish(thread, create_time);
}

void Operation::fired(bool poisoned, Propagation& propagation) {
  ThreadState& thread = propagation.thread();
  if (poisoned && remote::is_receiving())
    return propagation.hand_over([this](Propagation& later) { fired(true, later); });
  if (!poisoned) {
    record_.become_ready(propagation);
    acquire(thread);
  }
  if (!stop_waiting(poisoned ? Phase::ENDED : Phase::READY)) {
    if (!poisoned) relinquish(propagation);
    return let_go(thread);
  }
  if (!poisoned) return queue(thread);
  settle_unstarted(record_.poisoned_precondition(), false, propagation);
  thread.node.events.recycle(thread.slots, *this);
}

bool Operation::stop_waiting(Phase next) {
  Phase seen{};
  spin_until([&] {
    seen = Phase::WAITING;
    return phase_.compare_exchange_strong(seen, next) || seen != Phase::RERANKING;
  });
  return seen == Phase::WAITING;
}

bool Operation::set_priority(int priority) {
  if (!advance(Phase::WAITING, Phase::RERANKING)) return false;
  rank = rank_to_start(priority);
  phase_ = Phase::WAITING;
  return true;
}

void Operation::run(ThreadState& thread) noexcept {
  worker_ = thread.worker;
  if (!start_running()) return let_go(thread);
  ProfilingMeasurementCollection collection(thread.courier);
  collection.import_requests(record_.requests);
  Propagation propagation(thread, public_event());
  if (thread.meter != nullptr) thread.meter->begin_task();
  const Ending ending = execute(thread, collection);
  if (thread.meter != nullptr) thread.meter->end_task(ending.argument_bytes);
  propagation.cause_time = ending.complete_time;
  settle(ending, true, collection, propagation);
  thread.node.events.recycle(thread.slots, *this);
  propagation.run();
}

void Operation::set_blocked(Interruptible* wait, EventId event) {
  wait_ = wait;
  blocked_on_.store(event, std::memory_order_relaxed);
}

void Operation::interrupt(ThreadState& thread, bool insist) {
  worker_->post(*std::make_unique<Interruption>(event(), insist).release(), thread);
}

Claim Operation::claim(const Cancellation& cancellation, ThreadState& thread) {
  if (reason_) {
    if (is_interrupted() && cancellation.urgency == Cancellation::LAST_RESORT) interrupt(thread, true);
    return Claim::REFUSED;
  }
  reason_ = std::make_unique<ByteArray>(cancellation.reason);
  // In the order that the phases come, so that an operation which moves on meanwhile is still caught.
  if (advance(Phase::WAITING, Phase::CANCELLED_WAITING) || advance(Phase::READY, Phase::CANCELLED_READY)) {
    return Claim::TO_SETTLE;
  }
  if (cancellation.urgency == Cancellation::IF_UNSTARTED || !advance(Phase::RUNNING, Phase::INTERRUPTED)) {
    reason_.reset();
    return Claim::REFUSED;
  }
  interrupt(thread, false);
  return Claim::INTERRUPTED;
}

void Operation::settle_claimed(Propagation& propagation) {
  ThreadState& thread = propagation.thread();
  const bool was_ready = phase_.load() == Phase::CANCELLED_READY;
  if (!was_ready && thread.node.events.remove_waiter(record_.precondition, *this)) let_go(thread);
  settle_unstarted({Status::CANCELLED, Faults::ERROR_CANCELLED, *reason_}, was_ready, propagation);
  let_go(thread);
}

void Operation::let_go(ThreadState& thread) {
  if (one_party_left_.exchange(true)) thread.node.events.recycle(thread.slots, *this);
}

void Operation::settle_unstarted(Status status, bool was_ready, Propagation& propagation) {
  ProfilingMeasurementCollection collection(propagation.thread().courier);
  collection.import_requests(record_.requests);
  if (was_ready) relinquish(propagation);
  discard(propagation.thread(), collection);
  if (was_ready && kind() == OperationKind::TASK && destination_.id().kind() != ProcessorKind::GROUP) {
    collection.add_measurement(OperationProcessorUsage{destination_.id()}, false);
  }
  const Timestamp now = stamp();
  settle(
      {.outcome = Outcome::NEVER_STARTED, .status = std::move(status), .end_time = now, .complete_time = now},
      was_ready, collection, propagation);
}

void Operation::settle(const Ending& ending, bool was_ready, ProfilingMeasurementCollection& collection,
                       Propagation& propagation) {
  ThreadState& thread = propagation.thread();
  const Status& status = ending.status;
  const std::uint64_t statuses_before = thread.courier.statuses_sent();
  if (!record_.requests.empty()) {
    record_.add_measurements(public_event(), kind(), ending, was_ready, thread.node, collection);
    if (record_.is_guest && !origin()->subgraphs.empty())
      collection.make_measurement([this] { return OperationSubgraphInfo{origin()->subgraphs}; });
    thread.courier.ending_guest = record_.is_guest ? origin() : nullptr;
    thread.courier.subject = public_event();
    collection.send_responses([&](ProfilingMeasurementID id) { return explain_absence(id, ending.outcome); });
    thread.courier.subject = {};
    thread.courier.ending_guest = nullptr;
  }
  if (is_source_of_failure(status) && thread.courier.statuses_sent() == statuses_before) {
    thread.node.log.warn(Log::FAILED_OPERATION, [&] {
      return fmt::format("{} {} on {} {}", printed(kind()), in_quotes(record_.name.text()),
                         printed(worker_->id()), printed(status));
    });
  }
  propagation.fire(event(), !status.succeeded());
  propagation.count_ended();
}

std::string Operation::describe() const {
  std::string doing = "is finishing";
  const Phase phase = phase_.load();
  if (phase == Phase::WAITING) {
    doing = "is waiting for its precondition, " + printed(record_.precondition);
  } else if (const NodeId host = destination_.id().node(); host != event().node()) {
    doing = fmt::format("is on node {}", host);
  } else if (phase == Phase::READY) {
    doing = "is queued on " + printed(destination_.id());
  } else if (const EventId awaited = blocked_on_.load(std::memory_order_relaxed); awaited.exists()) {
    doing = fmt::format("is blocked on {}, waiting for {}", printed(worker_->id()), printed(awaited));
  } else if (phase != Phase::CANCELLED_WAITING && phase != Phase::CANCELLED_READY && worker_ != nullptr) {
    doing = "is running on " + printed(worker_->id());
  }
  return fmt::format("{} {} ({}) {}", printed(kind()), in_quotes(record_.name.text()),
                     printed(public_event()), doing);
}

}  // namespace debrief::detail

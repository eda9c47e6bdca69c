#include "operations/operation.h"

#include <debrief/profiling/host/text.h>
#include <debrief/profiling/shortfalls.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/profiler.h"
#include "base/thread_bans.h"
#include "events/propagation.h"
#include "operations/activation.h"
#include "operations/launch.h"
#include "operations/operation_run.h"
#include "operations/wait.h"

namespace debrief::detail {

using namespace ProfilingMeasurements;

namespace {

/// Whether the operation itself failed, as opposed to being cancelled or inheriting poison.
bool is_source_of_failure(const OperationStatus& status) {
  return !status.succeeded() && status.error_code != Faults::ERROR_CANCELLED && !status.poisoned_event();
}

bool reports_status_late(const ProfilingRequest& request) {
  return wants_device_times(request) && wants_operation_status(request) && !request.is_for_recorder() &&
         !request.slower_than();
}

/// The depth for a new operation's rank: see `BlockedTasks`.
int depth_of_launch(const ThreadState& launcher) {
  if (launcher.activation == nullptr || !launcher.scheduler.blocked.is_crowded()) return 0;
  const TaskActivation* task = TaskActivation::of(launcher.activation);
  return task != nullptr ? (task->operation.depth() + 1) % BlockedTasks::depths : 1;
}

}  // namespace

/// Ends the wait of a cancelled operation. It runs on that operation's worker, so it races with nothing.
class Operation::Interruption final : public Job {
 public:
  Interruption(EventId event, bool insist) : Job(before_all), event_(event), insist_(insist) {}

  void run(SchedulerThread& worker) noexcept override {
    const std::unique_ptr<Interruption> self(this);
    Interruptible* wait = nullptr;
    if (const EventTable::Lock lock(ThreadState::of(worker).events, event_); lock) {
      wait = static_cast<Operation&>(lock.producer()).wait_;
    }
    if (wait != nullptr) wait->interrupt(insist_);
  }

 private:
  const EventId event_;
  const bool insist_;
};

Operation::Operation(EventId event, const Launch& launch, Destination& destination)
    : EventProducer(event),
      Job(rank_to_start(launch.options.priority, depth_of_launch(launch.thread))),
      destination_(destination),
      record_(launch) {}

void Operation::submit(ThreadState& thread) {
  // Read the clock after the precondition's state, so that the ready time is never before the precondition
  // completed.
  const bool ready = thread.events.state(record_.precondition) == EventState::TRIGGERED;
  const Timestamp now = stamp();
  if (ready) {
    record_.ready_time = now;
    acquire(thread);
    phase_.store(Phase::READY, std::memory_order_relaxed);
  }
  link_launch(event(), now, thread);
  publish(thread, now);
  if (ready) {
    queue(thread);
  } else {
    Lookahead& lookahead = thread.operations.lookahead;
    const EventId follower = lookahead.is_on() && needs_as_follower(thread) ? event() : EventId();
    Propagation propagation(thread, {});
    propagation.subscribe(record_.precondition, *this);
    propagation.run();
    if (follower.exists()) lookahead.consider(follower, thread);
  }
}

void Operation::publish(ThreadState& thread, Timestamp create_time) {
  record_.create_time = create_time;
  thread.tally.begun.add();
  thread.events.publish(event());
}

void Operation::publish_ready(Propagation& propagation, Timestamp create_time) {
  record_.create_time = create_time;
  record_.become_ready(propagation);
  ThreadState& thread = ThreadState::of(propagation.thread());
  acquire(thread);
  phase_.store(Phase::READY, std::memory_order_relaxed);
  publish(thread, create_time);
}

void Operation::publish_ready(ThreadState& thread, Timestamp create_time, Timestamp ready_time,
                              EventId enabler) {
  record_.ready_time = ready_time;
  record_.enabler = enabler;
  acquire(thread);
  phase_.store(Phase::READY, std::memory_order_relaxed);
  publish(thread, create_time);
}

void Operation::queue(ThreadState& thread) {
  thread.queue_counts.of(destination_).entered.add();
  destination_.post(*this, thread);
}

void Operation::fired(bool poisoned, Propagation& propagation) {
  if (!poisoned) return become_ready(propagation);
  if (ClientCodeBan::is_in_force())
    return propagation.continue_on_service_worker([this](Propagation& later) { fired(true, later); });
  ThreadState& thread = ThreadState::of(propagation.thread());
  if (!stop_waiting(Phase::ENDED)) return release_hold(thread);
  settle_unstarted(record_.poisoned_precondition(), false, propagation);
  thread.events.recycle(thread.slots, *this);
}

void Operation::become_ready(Propagation& propagation) {
  ThreadState& thread = ThreadState::of(propagation.thread());
  record_.become_ready(propagation);
  acquire(thread);
  if (stop_waiting(Phase::READY)) return queue(thread);
  relinquish(propagation);
  release_hold(thread);
}

std::optional<FollowerNeeds> Operation::needs_as_follower(const ThreadState& thread) const {
  // These two kinds are created only once their preconditions have triggered.
  return record_.is_hosted || record_.is_step ? std::nullopt : needs_of_leaders(thread);
}

void Operation::start_early(EventId enabler, ThreadState& thread) {
  Propagation propagation(thread, enabler);
  become_ready(propagation);
  propagation.run();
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
  rank = rank_to_start(priority, depth());
  phase_ = Phase::WAITING;
  return true;
}

// NOLINTNEXTLINE(bugprone-exception-escape): only an unknown event throws, and the launch refuses those.
void Operation::run(SchedulerThread& worker) noexcept {
  ThreadState& thread = ThreadState::of(worker);
  if (thread.operations.has_gpus && (thread.device != nullptr || kind() == OperationKind::TRANSFER))
    return run_beside_gpus(thread);
  if (!begin_run(thread)) return;
  OperationRun run(thread, record_.requests, record_.routes);
  Propagation propagation(thread, public_event());
  execute_and_settle(run, false, propagation);
  thread.events.recycle(thread.slots, *this);
  propagation.run();
}

[[gnu::noinline]] void Operation::run_beside_gpus(ThreadState& thread) {
  std::vector<Leader> leaders;
  const std::optional<FollowerNeeds> needs = needs_as_follower(thread);
  if (needs && thread.events.state(precondition()) != EventState::TRIGGERED) {
    leaders = thread.operations.lookahead.leaders_of(precondition(), *needs);
    // A leader may have ended, failed or been cancelled since this operation was queued.
    if (leaders.empty() && !await_precondition(thread, *this)) {
      if (!advance(Phase::READY, Phase::ENDED)) return release_hold(thread);
      thread.queue_counts.of(destination_).left.add();
      Propagation propagation(thread, public_event());
      settle_unstarted(record_.poisoned_precondition(), true, propagation);
      thread.events.recycle(thread.slots, *this);
      return propagation.run();
    }
  }
  if (!begin_run(thread)) return;

  // A run that may have to outlive this call is on the heap.
  LateAnswers::Runs lasting;
  std::optional<OperationRun> brief;
  if (std::ranges::any_of(record_.requests, wants_device_times))
    if_memory_allows([&] { lasting.emplace_back(thread, record_.requests, record_.routes); });
  OperationRun& run =
      lasting.empty() ? brief.emplace(thread, record_.requests, record_.routes) : lasting.front();
  run.leaders = std::move(leaders);
  Propagation propagation(thread, public_event());
  execute_and_settle(run, !lasting.empty(), propagation);
  if (run.late_times) {
    thread.operations.late_answers.add(lasting, thread);
  } else {
    thread.events.recycle(thread.slots, *this);
  }
  propagation.run();
}

bool Operation::begin_run(ThreadState& thread) {
  worker_ = PackedWorker{static_cast<std::uint16_t>(thread.worker->id().index()), thread.worker->id().kind()};
  if (!start_running()) {
    release_hold(thread);
    return false;
  }
  thread.queue_counts.of(destination_).left.add();
  return true;
}

void Operation::execute_and_settle(OperationRun& run, bool may_answer_late, Propagation& propagation) {
  ThreadState& thread = ThreadState::of(propagation.thread());
  run.operation = this;
  run.sink.set_subject(public_event());
  if (thread.meter != nullptr) thread.meter->begin_task();
  Ending ending = execute(thread, run);
  if (thread.meter != nullptr) thread.meter->end_task(ending.argument_bytes);
  if (!run.leaders.empty() && !await_precondition(thread, *this))
    ending.status = record_.poisoned_precondition();
  if (run.late_times && !may_answer_late) std::exchange(run.late_times, nullptr)->add_to(run.collection);
  if (run.late_times && !record_.is_hosted) thread.operations.late_answers.expect(run);
  run.outcome = ending.outcome;
  propagation.cause_time = ending.complete_time;
  settle(ending, true, run, propagation);
}

void Operation::answer_late(OperationRun& run, ThreadState& thread) {
  run.sink.continue_on(thread);
  run.late_times->add_to(run.collection);
  run.collection.send_responses([&](ProfilingMeasurementID id) { return explain_absence(id, run.outcome); });
  thread.events.recycle(thread.slots, *this);
}

void Operation::begin_note(RunningNote& note, ThreadState& thread, Timestamp start_time) const {
  if (std::ranges::none_of(record_.requests, &ProfilingRequest::is_for_recorder)) return;
  note.begin(thread.profiler, {name(), public_event(), &record_, 0, thread.worker->id(), destination_.id(),
                               priority(), start_time, kind()});
}

void Operation::set_blocked(Interruptible* wait, EventTable& events) {
  const EventTable::Lock lock(events, event());
  wait_ = wait;
}

void Operation::interrupt(EventThread& thread, bool insist) {
  thread.scheduler.processors.find(worker_id())
      .post(*std::make_unique<Interruption>(event(), insist).release(), thread);
}

Claim Operation::claim(const Cancellation& cancellation, EventThread& thread) {
  if (reason_) {
    if (is_interrupted() && cancellation.urgency == Cancellation::LAST_RESORT) interrupt(thread, true);
    return Claim::REFUSED;
  }
  reason_ = std::make_unique<ByteArray>(cancellation.reason);
  // Try the phases in the order that they occur, so that an operation which advances meanwhile is still
  // caught.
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
  ThreadState& thread = ThreadState::of(propagation.thread());
  const bool was_ready = phase_.load() == Phase::CANCELLED_READY;
  if (was_ready) thread.queue_counts.of(destination_).left.add();
  if (!was_ready && thread.events.remove_waiter(record_.precondition, *this)) release_hold(thread);
  settle_unstarted({Status::CANCELLED, Faults::ERROR_CANCELLED, *reason_}, was_ready, propagation);
  release_hold(thread);
}

void Operation::release_hold(EventThread& thread) {
  if (is_one_hold_released_.exchange(true)) thread.events.recycle(thread.slots, *this);
}

void Operation::settle_unstarted(Status status, bool was_ready, Propagation& propagation) {
  ThreadState& thread = ThreadState::of(propagation.thread());
  OperationRun answers(thread, record_.requests, record_.routes);
  answers.sink.set_subject(public_event());
  if (was_ready) relinquish(propagation);
  discard(thread, answers.collection);
  if (was_ready && kind() == OperationKind::TASK && destination_.id().kind() != ProcessorKind::GROUP) {
    answers.collection.add_measurement(OperationProcessorUsage{destination_.id()}, false);
  }
  const Timestamp now = stamp();
  settle(
      {.outcome = Outcome::NEVER_STARTED, .status = std::move(status), .end_time = now, .complete_time = now},
      was_ready, answers, propagation);
}

void Operation::settle(const Ending& ending, bool was_ready, OperationRun& run, Propagation& propagation) {
  ThreadState& thread = ThreadState::of(propagation.thread());
  const Status& status = ending.status;
  if (!record_.requests.empty()) {
    ProfilingMeasurementCollection& collection = run.collection;
    record_.add_measurements({public_event(), kind(), destination_.id(), was_ready, priority()}, ending,
                             thread.events, collection);
    if (record_.is_hosted && !origin()->subgraphs.empty())
      collection.make_measurement([this] { return OperationSubgraphInfo{origin()->subgraphs}; });
    if (record_.is_hosted) run.sink.allow_deferring(origin()->final_answer);
    const Explainer explain = [&](ProfilingMeasurementID id) { return explain_absence(id, ending.outcome); };
    if (run.late_times) {
      collection.send_responses_except(wants_device_times, explain);
    } else {
      collection.send_responses(explain);
    }
  }
  if (is_source_of_failure(status) && !run.sink.has_sent_operation_status() &&
      !(run.late_times && std::ranges::any_of(record_.requests, reports_status_late))) {
    thread.scheduler.log.warn(Log::FAILED_OPERATION, [&] {
      return fmt::format("{} {} on {} {}", printed(kind()), in_quotes(record_.name.text()),
                         printed(worker_id()), printed(status));
    });
  }
  if (!status.succeeded()) thread.events.origins().note_ending(public_event(), kind(), name(), status);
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
  } else if (wait_ != nullptr) {
    doing = fmt::format("is blocked on {}, waiting for {}", printed(worker_id()),
                        printed(wait_->awaited_event()));
  } else if (phase != Phase::CANCELLED_WAITING && phase != Phase::CANCELLED_READY &&
             worker_.kind != ProcessorKind::NONE) {
    doing = "is running on " + printed(worker_id());
  }
  return fmt::format("{} {} ({}) {}", printed(kind()), in_quotes(record_.name.text()),
                     printed(public_event()), doing);
}

}  // namespace debrief::detail

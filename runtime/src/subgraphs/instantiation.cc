#include "subgraphs/instantiation.h"

#include <debrief/profiling/host/text.h>
#include <fmt/format.h>

#include <climits>

#include "base/profiler.h"
#include "base/thread_bans.h"
#include "delivery/routing_sink.h"
#include "events/propagation.h"
#include "operations/activation.h"
#include "operations/launch.h"
#include "subgraphs/plan.h"

namespace debrief::detail {
namespace {

using Status = ProfilingMeasurements::OperationStatus;

/// One run of a subgraph. It needs no worker: the thread that ends a step's last predecessor launches that
/// step, so a dependency costs a counter and no event. Every step is launched, if only to be cancelled, so
/// that its requests are answered. Nested subgraphs start through the `Propagation`, without recursion.
class Instantiation final : public EventProducer, public Waiter {
 public:
  Instantiation(EventId event, const Launch& launch, std::shared_ptr<const Plan> plan, ByteArray arguments)
      : EventProducer(event),
        plan_(std::move(plan)),
        step_states_(std::make_unique<StepState[]>(plan_->steps.size())),  // NOLINT(modernize-avoid-c-arrays)
        arguments_(std::move(arguments)),
        priority_(launch.options.priority),
        record_(launch),
        holds_(plan_->steps.size() + 1) {
    // The steps report this run's creation time as their own.
    record_.is_timed |= plan_->steps_have_requests || launch.has_standing_requests;
  }

  /// Publishes the finish event. The caller must then arrange for `fired` to be called with the outcome of
  /// the precondition.
  void publish(ThreadState& thread, Timestamp create_time);
  void fired(bool poisoned, Propagation& propagation) override;
  EventId holds_up() const override { return event(); }
  const LaunchRecord& record() const { return record_; }

  EventId enclosing_subgraph() const override { return record_.is_step ? record_.creator : EventId(); }
  Role role() const override { return OPERATION; }
  std::string describe() const override;
  Claim claim(const Cancellation& cancellation, EventThread& thread) override;
  void settle_claimed(Propagation& propagation) override;

 private:
  enum class Phase : std::uint8_t { WAITING, RUNNING, NEVER_STARTED };
  static constexpr std::size_t lookahead = 4;

  /// One step's state in this run. It waits for the step's finish event.
  struct StepState final : Waiter {
    void fired(bool poisoned, Propagation& propagation) override {
      owner->step_ended(*this, poisoned, propagation);
    }
    EventId holds_up() const override { return owner->event(); }

    Instantiation* owner = nullptr;
    EventId event;
    std::atomic<bool> is_published{false};
    std::atomic<EventId> failed_predecessor{};  // Relaxed: `ended_predecessors` orders it between threads.
    std::atomic<std::size_t> ended_predecessors{0};
  };

  /// Passes a cancellation on to the steps that have been launched. It owns one count of `holds_`.
  struct Canceller final : Waiter {
    Canceller(Instantiation& its_owner, ByteSpan its_reason) : owner(its_owner), reason(its_reason) {}
    void fired(bool poisoned, Propagation& propagation) override;

    Instantiation& owner;
    const ByteArray reason;
  };

  void launch_step(std::uint32_t index, EventId after, bool poisoned, Propagation& propagation);
  void record_links(Host& profiler, const Plan::Step& step, EventId finish) const;
  void step_ended(const StepState& state, bool poisoned, Propagation& propagation);
  void release(Propagation& propagation);
  void finish(Propagation& propagation);
  Ending ending() const;

  std::shared_ptr<const Plan> plan_;
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): a vector would not fit in the event's slot.
  const std::unique_ptr<StepState[]> step_states_;
  const ByteArray arguments_;
  const int priority_;
  std::atomic<Phase> phase_{Phase::WAITING};
  std::atomic<bool> is_cancelled_{false};
  bool was_ready_ = false;
  std::unique_ptr<Canceller> canceller_;  // Set under the event's lock, before `is_cancelled_`.
  LaunchRecord record_;
  // These are written often, so they come last, away from what a thread reads while it launches steps.
  std::atomic<EventId> first_failure_{};
  // One for each step that has not ended, one until the precondition has fired, and one for a pending
  // `Canceller`. The run finishes at zero.
  std::atomic<std::size_t> holds_;
};

void Instantiation::publish(ThreadState& thread, Timestamp create_time) {
  record_.create_time = create_time;
  thread.tally.begun.add();
  thread.events.publish(event());
}

void Instantiation::fired(bool poisoned, Propagation& propagation) {
  was_ready_ = !poisoned && !is_cancelled_.load();
  if (was_ready_) record_.become_ready(propagation);
  phase_ = was_ready_ ? Phase::RUNNING : Phase::NEVER_STARTED;
  for (const std::uint32_t root : plan_->roots) {
    launch_step(root, was_ready_ || poisoned ? record_.precondition : EventId(), poisoned, propagation);
  }
  release(propagation);
}

void Instantiation::launch_step(std::uint32_t index, EventId after, bool poisoned, Propagation& propagation) {
  ThreadState& thread = ThreadState::of(propagation.thread());
  const Plan::Step& step = plan_->steps[index];
  const auto priority = static_cast<int>(std::clamp<long>(long{priority_} + step.priority, INT_MIN, INT_MAX));
  const LaunchOptions options{step.requests, after, priority};
  Launch launch(thread, step.name, options, event());
  launch.label = &step.label;
  // True for a root too, since this run may itself be a step with several predecessors.
  launch.joins_steps = step.predecessors.size() != 1;
  const ByteSpan arguments = step.arguments.pick(arguments_.bytes());

  // A standing request may have come since this run was created.
  const bool lacks_time = record_.create_time == INVALID_TIMESTAMP && launch.has_standing_requests;
  const Timestamp create_time = lacks_time ? Clock::now() : record_.create_time;

  const auto open = [&](EventId finish, auto&& publish_step) {
    StepState& state = step_states_[index];
    state.owner = this;
    state.event = finish;
    if (thread.profiler.wants_links()) record_links(thread.profiler, step, finish);
    thread.events.add_first_waiter(finish, state);
    publish_step();
    // Both sides are sequentially consistent: either the canceller sees this store, or this thread sees
    // `is_cancelled_`.
    state.is_published = true;
    if (is_cancelled_.load()) propagation.cancel(finish, canceller_->reason.bytes());
  };
  if (const auto* plan = std::get_if<std::shared_ptr<const Plan>>(&step.work)) {
    auto& nested = thread.events.create<Instantiation>(thread.slots, launch, *plan, ByteArray(arguments));
    open(nested.event(), [&] { nested.publish(thread, create_time); });
    return propagation.tell_later(nested, poisoned);
  }
  Operation& operation = step.create(launch, arguments);
  if (poisoned || is_cancelled_.load()) {
    open(operation.event(), [&] { operation.publish(thread, create_time); });
    operation.fired(poisoned, propagation);
  } else {
    open(operation.event(), [&] { operation.publish_ready(propagation, create_time); });
    operation.queue(thread);
  }
}

void Instantiation::record_links(Host& profiler, const Plan::Step& step, EventId finish) const {
  if (step.successors.empty()) profiler.link({EventLink::LAST_STEP, event(), finish});
  if (step.predecessors.size() == 1) return;  // A sole predecessor is the step's precondition.
  for (const std::uint32_t index : step.predecessors)
    profiler.link({EventLink::STEP, finish, step_states_[index].event});
}

void Instantiation::step_ended(const StepState& state, bool poisoned, Propagation& propagation) {
  const EventId ended = state.event;
  // Prefetch a later step's state: steps tend to end in order, and it may be in the cache of the thread that
  // launched it.
  const auto position = static_cast<std::size_t>(&state - step_states_.get());
  if (position + lookahead < plan_->steps.size()) prefetch_for_writing(&state + lookahead, cache_line);
  if (EventId none; poisoned) first_failure_.compare_exchange_strong(none, ended);
  for (const std::uint32_t index : plan_->steps[position].successors) {
    StepState& successor = step_states_[index];
    if (poisoned) successor.failed_predecessor.store(ended, std::memory_order_relaxed);
    const std::size_t needed = plan_->steps[index].predecessors.size();
    if (needed != 1 && ++successor.ended_predecessors != needed) continue;
    const EventId failed = successor.failed_predecessor.load(std::memory_order_relaxed);
    launch_step(index, failed.exists() ? failed : ended, failed.exists(), propagation);
  }
  release(propagation);
}

Claim Instantiation::claim(const Cancellation& cancellation, EventThread& /*thread*/) {
  if (canceller_ || (cancellation.urgency == Cancellation::IF_UNSTARTED && phase_.load() != Phase::WAITING)) {
    return Claim::REFUSED;
  }
  auto canceller = std::make_unique<Canceller>(*this, cancellation.reason);
  for (std::size_t holds = holds_.load(); holds != 0;) {
    if (!holds_.compare_exchange_weak(holds, holds + 1)) continue;
    canceller_ = std::move(canceller);
    is_cancelled_ = true;
    return Claim::TO_SETTLE;
  }
  return Claim::REFUSED;
}

void Instantiation::settle_claimed(Propagation& propagation) {
  if (phase_.load() == Phase::WAITING &&
      propagation.thread().events.remove_waiter(record_.precondition, *this)) {
    propagation.tell_later(*this, false);
  }
  propagation.tell_later(*canceller_, false);
}

void Instantiation::Canceller::fired(bool /*poisoned*/, Propagation& propagation) {
  for (const StepState& state : std::span(owner.step_states_.get(), owner.plan_->steps.size())) {
    if (state.is_published.load()) propagation.cancel(state.event, reason.bytes());
  }
  owner.release(propagation);
}

void Instantiation::release(Propagation& propagation) {
  if (--holds_ != 0) return;
  // `finish` may destroy the plan, and with it the client's closures.
  if (ClientCodeBan::is_in_force())
    return propagation.continue_on_service_worker([this](Propagation& later) { finish(later); });
  finish(propagation);
}

void Instantiation::finish(Propagation& propagation) {
  ThreadState& thread = ThreadState::of(propagation.thread());
  const Ending end = ending();
  plan_.reset();  // Like a task's closure, the plan is released before the event fires.
  RoutedCollection answers(thread, record_.requests, record_.routes);
  record_.add_measurements(
      {.id = event(), .kind = OperationKind::SUBGRAPH, .was_ready = was_ready_, .priority = priority_}, end,
      thread.events, answers.collection);
  answers.sink.set_subject(event());
  answers.collection.send_responses(explain_inapplicable);
  if (!end.status.succeeded())
    thread.events.origins().note_ending(event(), OperationKind::SUBGRAPH, record_.name.text(), end.status);
  propagation.fire(event(), !end.status.succeeded());
  propagation.count_ended();
  thread.events.recycle(thread.slots, *this);
}

Ending Instantiation::ending() const {
  const Timestamp now = record_.stamp();
  Ending end{.start_time = record_.ready_time, .end_time = now, .complete_time = now};
  if (is_cancelled_.load()) {
    end.status = {was_ready_ ? Status::TERMINATED_EARLY : Status::CANCELLED, Faults::ERROR_CANCELLED,
                  canceller_->reason};
    if (was_ready_) end.end_time = INVALID_TIMESTAMP;
  } else if (!was_ready_) {
    end.status = record_.poisoned_precondition();
  } else if (const EventId failed = first_failure_.load(); failed.exists()) {
    end.status = {Status::COMPLETED_WITH_ERRORS, Faults::ERROR_POISONED_EVENT, ByteArray(bytes_of(failed))};
  }
  return end;
}

std::string Instantiation::describe() const {
  const std::string doing = phase_.load() == Phase::WAITING
                                ? "its precondition, " + printed(record_.precondition)
                                : fmt::format("{} of its steps", holds_.load());
  return fmt::format("subgraph {} ({}) is waiting for {}", in_quotes(record_.name.text()), printed(event()),
                     doing);
}

}  // namespace

Event launch_instantiation(ThreadState& thread, const std::shared_ptr<const Plan>& plan, ByteSpan arguments,
                           const LaunchOptions& options) {
  const ProfilingRequestSet requests = requests_for(*plan, options.requests);
  check_data_size("a subgraph's argument block", arguments.size());
  const LaunchOptions all_options{requests,     options.after, options.priority,
                                  options.size, options.tags,  options.source};
  if (plan->steps_have_requests) thread.delivery.budget.pace(thread);
  const Launch launch(thread, plan->name, all_options);
  auto& instantiation = thread.events.create<Instantiation>(thread.slots, launch, plan, ByteArray(arguments));
  const Event finish = instantiation.event();
  instantiation.publish(thread, instantiation.record().stamp());
  link_launch(finish, instantiation.record().create_time, thread);
  Propagation propagation(thread, {});
  propagation.subscribe(launch.after, instantiation);
  propagation.run();
  return finish;
}

}  // namespace debrief::detail

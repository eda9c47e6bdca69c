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

/// One run of a subgraph. It needs no worker: a step is launched by whichever thread ends the last of its
/// predecessors, so its dependencies cost a count and no events. Every step is launched, if only to be
/// cancelled, so that its requests are answered. Nesting goes through the `Propagation`, and never recurses.
class Instantiation final : public EventProducer, public Waiter {
 public:
  Instantiation(EventId event, const Launch& launch, std::shared_ptr<const Plan> plan, ByteArray arguments)
      : EventProducer(event),
        plan_(std::move(plan)),
        members_(std::make_unique<Member[]>(plan_->steps.size())),  // NOLINT(modernize-avoid-c-arrays)
        arguments_(std::move(arguments)),
        priority_(launch.options.priority),
        record_(launch),
        holds_(plan_->steps.size() + 1) {
    record_.is_timed |=
        plan_->steps_have_requests || launch.has_standing_requests;  // The steps share its creation.
  }

  /// Makes the event exist. The caller then has the precondition tell it.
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

  /// A step of this run. It waits for that step's operation.
  struct Member final : Waiter {
    void fired(bool poisoned, Propagation& propagation) override {
      owner->step_ended(*this, poisoned, propagation);
    }
    EventId holds_up() const override { return owner->event(); }

    Instantiation* owner = nullptr;
    EventId event;
    std::atomic<bool> is_published{false};
    std::atomic<EventId> failed_predecessor{};  // Published by the count.
    std::atomic<std::size_t> ended_predecessors{0};
  };

  /// Passes a cancellation on to the steps that have been launched. It has a hold.
  struct Canceller final : Waiter {
    Canceller(Instantiation& its_owner, ByteSpan its_reason) : owner(its_owner), reason(its_reason) {}
    void fired(bool poisoned, Propagation& propagation) override;

    Instantiation& owner;
    const ByteArray reason;
  };

  void launch_step(std::uint32_t index, EventId after, bool poisoned, Propagation& propagation);
  void record_links(Host& profiler, const Plan::Step& step, EventId finish) const;
  void step_ended(const Member& member, bool poisoned, Propagation& propagation);
  void release(Propagation& propagation);
  void finish(Propagation& propagation);
  Ending ending() const;

  std::shared_ptr<const Plan> plan_;
  const std::unique_ptr<Member[]> members_;  // NOLINT(modernize-avoid-c-arrays): a vector would not fit.
  const ByteArray arguments_;
  const int priority_;
  std::atomic<Phase> phase_{Phase::WAITING};
  std::atomic<bool> is_cancelled_{false};
  bool was_ready_ = false;
  std::unique_ptr<Canceller> canceller_;  // Set, under the event's lock, before the flag.
  LaunchRecord record_;
  // Last, away from what a thread reads while it launches steps.
  std::atomic<EventId> first_failure_{};
  std::atomic<std::size_t> holds_;  // One for each step that has not ended, and one until it has begun.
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
  launch.joins_steps = step.predecessors.size() != 1;  // A root's instantiation may join several.
  const ByteSpan arguments = step.arguments.pick(arguments_.bytes());

  // A standing request may have come since this run was created.
  const bool lacks_time = record_.create_time == INVALID_TIMESTAMP && launch.has_standing_requests;
  const Timestamp create_time = lacks_time ? Clock::now() : record_.create_time;

  const auto open = [&](EventId finish, auto&& publish_step) {
    Member& member = members_[index];
    member.owner = this;
    member.event = finish;
    if (thread.profiler.wants_links()) record_links(thread.profiler, step, finish);
    thread.events.add_first_waiter(finish, member);
    publish_step();
    member.is_published = true;  // Either the canceller sees this, or this thread sees the flag.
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
  if (step.predecessors.size() == 1) return;  // That one is its precondition.
  for (const std::uint32_t index : step.predecessors)
    profiler.link({EventLink::STEP, finish, members_[index].event});
}

void Instantiation::step_ended(const Member& member, bool poisoned, Propagation& propagation) {
  const EventId ended = member.event;
  // Steps tend to end in order, and another thread may have launched them.
  const auto position = static_cast<std::size_t>(&member - members_.get());
  if (position + lookahead < plan_->steps.size()) prefetch_for_writing(&member + lookahead, cache_line);
  if (EventId none; poisoned) first_failure_.compare_exchange_strong(none, ended);
  for (const std::uint32_t index : plan_->steps[position].successors) {
    Member& successor = members_[index];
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
  for (const Member& member : std::span(owner.members_.get(), owner.plan_->steps.size())) {
    if (member.is_published.load()) propagation.cancel(member.event, reason.bytes());
  }
  owner.release(propagation);
}

void Instantiation::release(Propagation& propagation) {
  if (--holds_ != 0) return;
  if (ClientCodeBan::is_in_force())
    return propagation.continue_on_service_worker([this](Propagation& later) { finish(later); });
  finish(propagation);
}

void Instantiation::finish(Propagation& propagation) {
  ThreadState& thread = ThreadState::of(propagation.thread());
  const Ending end = ending();
  plan_.reset();  // Before the event fires, as a task's closure is.
  RoutedCollection answers(thread, record_.requests, record_.routes);
  record_.add_measurements({.id = event(), .kind = OperationKind::SUBGRAPH, .was_ready = was_ready_}, end,
                           thread.events, answers.collection);
  answers.collection.send_responses(explain_inapplicable);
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
  const LaunchOptions all_options{requests, options.after, options.priority};
  if (plan->steps_have_requests) thread.delivery.budget.pace(thread);
  const Launch launch(thread, plan->name, all_options);
  auto& instantiation = thread.events.create<Instantiation>(thread.slots, launch, plan, ByteArray(arguments));
  const Event finish = instantiation.event();
  instantiation.publish(thread, instantiation.record().stamp());
  link_launch(finish, thread);
  Propagation propagation(thread, {});
  propagation.subscribe(options.after, instantiation);
  propagation.run();
  return finish;
}

}  // namespace debrief::detail

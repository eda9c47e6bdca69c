#include "operations/task.h"

#include <debrief/profiling/host/body_probe.h>

#include "base/profiler.h"
#include "events/join.h"
#include "operations/activation.h"
#include "operations/faults.h"
#include "operations/launch.h"
#include "operations/thread_state.h"
#include "operations/wait.h"

namespace debrief::detail {
namespace {

using namespace ProfilingMeasurements;

/// What local and hosted tasks share. They differ in where the body is stored.
class TaskBase : public Operation {
 protected:
  using Operation::Operation;
  Ending run_body(Closure& body, ThreadState& thread, OperationRun& run);
  void discard(ThreadState& /*thread*/, ProfilingMeasurementCollection& collection) override {
    collection.add_measurement(OperationEventWaits(), false);
  }

 private:
  /// For a task that was cancelled while it ran, and would otherwise have succeeded.
  void note_cancellation(Ending& ending, bool has_asynchronous_work) const;
  OperationKind kind() const final { return OperationKind::TASK; }
  Explanation explain_absence(ProfilingMeasurementID id, Outcome outcome) const final {
    return explain_task_absence(id, outcome);
  }
};

/// A task that this node launched. Its body is stored in the event's slot.
class Task final : public TaskBase {
 public:
  Task(EventId event, const Launch& launch, Destination& destination, Closure&& body)
      : TaskBase(event, launch, destination), body_(std::move(body)) {}

 private:
  Ending execute(ThreadState& thread, OperationRun& run) override { return run_body(body_, thread, run); }
  void discard(ThreadState& thread, ProfilingMeasurementCollection& collection) override {
    body_.reset();
    TaskBase::discard(thread, collection);
  }
  std::optional<FollowerNeeds> needs_of_leaders(const ThreadState& thread) const override {
    const ProcessorId place = destination().id();
    if (place.kind() == ProcessorKind::GPU) return FollowerNeeds{place.index()};
    const bool is_only_gpu =
        thread.operations.lookahead.gpu_count() == 1 && place == thread.scheduler.processors.gpu_group();
    return is_only_gpu ? std::optional(FollowerNeeds{0}) : std::nullopt;
  }
  std::size_t footprint() const override { return sizeof(Task); }

  Closure body_;
};

/// A task that another node launched. Its body is stored with its `Origin`, as the slot has no room for both
/// the body and a reference to the origin.
class HostedTask final : public TaskBase {
 public:
  HostedTask(EventId event, const Launch& launch, Destination& destination, Closure& body,
             const Origin& origin)
      : TaskBase(event, launch, destination), body_(body), origin_(origin) {}

 private:
  Ending execute(ThreadState& thread, OperationRun& run) override { return run_body(body_, thread, run); }
  const Origin* origin() const override { return &origin_; }
  std::size_t footprint() const override { return sizeof(HostedTask); }

  Closure& body_;
  const Origin& origin_;
};

/// Waits for all of a task's asynchronous work, after its body has succeeded. Returns the task's status.
OperationStatus await_asynchronous_work(ThreadState& thread, const std::vector<Event>& work) {
  Closure wait(std::in_place, [&] {
    thread.operations.waits.wait_or_throw(merge_events(thread, work, Join::IGNORE));
    for (const Event event : work) thread.operations.waits.wait_or_throw(event);
  });
  OperationStatus status = call_catching(wait).value_or(OperationStatus());
  if (!status.succeeded()) status.result = OperationStatus::COMPLETED_WITH_ERRORS;
  return status;
}

/// Returns the task's status if that fails, as for lack of memory.
std::optional<OperationStatus> begin_on_device(TaskDevice& device, OperationRun& run,
                                               TaskActivation& activation) {
  activation.has_started_early = !run.leaders.empty();
  Closure begin(std::in_place, [&] { activation.device_work = device.begin_task(run); });
  return call_catching(begin);
}

void TaskBase::note_cancellation(Ending& ending, bool has_asynchronous_work) const {
  ending.status = {has_asynchronous_work ? Status::COMPLETED_WITH_ERRORS : Status::TERMINATED_EARLY,
                   Faults::ERROR_CANCELLED, ByteArray(cancellation_reason())};
  if (!has_asynchronous_work) ending.end_time = INVALID_TIMESTAMP;
}

Ending TaskBase::run_body(Closure& body, ThreadState& thread, OperationRun& run) {
  ProfilingMeasurementCollection& collection = run.collection;
  collection.add_measurement(OperationProcessorUsage{thread.worker->id()});
  BodyProbe probe(collection, record().name.text());
  probe.prepare();
  TaskActivation activation(thread, priority(), *this);
  std::optional<Status> failure =
      thread.device != nullptr ? begin_on_device(*thread.device, run, activation) : std::nullopt;
  Ending ending;
  ending.start_time = stamp();
  if (thread.profiler.is_recording()) begin_note(activation.note, thread, ending.start_time);
  probe.enter(ending.start_time);
  if (!failure) failure = call_catching(body);
  activation.check_process();
  activation.has_body_ended = true;
  const bool has_device_work = activation.device_work && activation.device_work->close();
  // With device work, the closure is destroyed later, as the device may still be using what it captured.
  if (!has_device_work) body.reset();
  probe.leave();
  ending.complete_time = stamp();
  probe.note_end(ending.complete_time);
  ending.argument_bytes = activation.argument_bytes;

  const bool has_asynchronous_work =
      !failure && (has_device_work || !activation.asynchronous_work.empty()) && !is_interrupted();
  if (failure) {
    ending.outcome = Outcome::THREW;
    ending.status = std::move(*failure);
    if (!activation.throw_site.empty()) {
      collection.add_measurement(OperationBacktrace{std::move(activation.throw_site)}, false);
    }
  } else {
    ending.end_time = ending.complete_time;
  }
  if (has_device_work) {
    Status status =
        activation.device_work->finish(&probe, has_asynchronous_work && activation.asynchronous_work.empty());
    if (has_asynchronous_work) ending.status = std::move(status);
    body.reset();
    ending.complete_time = stamp();
  }
  probe.finish();
  if (has_asynchronous_work && !activation.asynchronous_work.empty()) {
    Status status = await_asynchronous_work(thread, activation.asynchronous_work);
    if (ending.status.succeeded()) ending.status = std::move(status);
    ending.complete_time = stamp();
  }
  if (!stop_running() && ending.status.succeeded()) note_cancellation(ending, has_asynchronous_work);
  if (!failure && !ending.status.succeeded()) ending.outcome = Outcome::FAILED_OTHERWISE;
  return ending;
}

}  // namespace

Operation& create_task(const Launch& launch, Destination& destination, Closure&& body) {
  return launch.thread.events.create<Task>(launch.thread.slots, launch, destination, std::move(body));
}

Operation& create_hosted_task(const Launch& launch, Destination& destination, Closure& body,
                              const Origin& origin) {
  return launch.thread.events.create<HostedTask>(launch.thread.slots, launch, destination, body, origin);
}

}  // namespace debrief::detail

#include "operations/task.h"

#include <debrief/profiling/detail/body_probe.h>
#include <debrief/runtime/this_task.h>

#include "cluster/remote.h"
#include "core/node.h"
#include "gpu/work.h"
#include "operations/activation.h"
#include "operations/faults.h"
#include "operations/launch.h"
#include "operations/wait.h"

namespace debrief {
namespace {

using namespace detail;
using namespace ProfilingMeasurements;

/// A task, but for where its body is kept.
class TaskBase : public Operation {
 protected:
  using Operation::Operation;
  Ending run_body(Closure& body, ThreadState& thread, ProfilingMeasurementCollection& collection);
  void discard(ThreadState& /*thread*/, ProfilingMeasurementCollection& collection) override {
    collection.add_measurement(OperationEventWaits(), false);
  }

 private:
  OperationKind kind() const final { return OperationKind::TASK; }
  Explanation explain_absence(ProfilingMeasurementID id, Outcome outcome) const final {
    return explain_task_absence(id, outcome);
  }
};

class Task final : public TaskBase {
 public:
  Task(EventId event, const Launch& launch, Destination& destination, Closure&& body)
      : TaskBase(event, launch, destination), body_(std::move(body)) {}

 private:
  Ending execute(ThreadState& thread, ProfilingMeasurementCollection& collection) override {
    return run_body(body_, thread, collection);
  }
  void discard(ThreadState& thread, ProfilingMeasurementCollection& collection) override {
    body_.reset();
    TaskBase::discard(thread, collection);
  }
  std::size_t footprint() const override { return sizeof(Task); }

  Closure body_;
};

/// Its body is kept with its origin, as a slot has no room for both.
class GuestTask final : public TaskBase {
 public:
  GuestTask(EventId event, const Launch& launch, Destination& destination, Closure& body,
            const Origin& origin)
      : TaskBase(event, launch, destination), body_(body), origin_(origin) {}

 private:
  Ending execute(ThreadState& thread, ProfilingMeasurementCollection& collection) override {
    return run_body(body_, thread, collection);
  }
  const Origin* origin() const override { return &origin_; }
  std::size_t footprint() const override { return sizeof(GuestTask); }

  Closure& body_;
  const Origin& origin_;
};

/// Waits for all of the work, and returns the status of a task whose body succeeded.
OperationStatus await_asynchronous_work(const std::vector<Event>& work) {
  Closure wait(std::in_place, [&work] {
    Event::merge_ignoring_faults(work).wait();
    for (const Event event : work) event.wait();
  });
  OperationStatus status = call_catching(wait).value_or(OperationStatus());
  if (!status.succeeded()) status.result = OperationStatus::COMPLETED_WITH_ERRORS;
  return status;
}

Ending TaskBase::run_body(Closure& body, ThreadState& thread, ProfilingMeasurementCollection& collection) {
  collection.add_measurement(OperationProcessorUsage{thread.worker->id()});
  BodyProbe probe(collection, record().name.text());
  probe.prepare();
  Activation activation(thread, priority(), *this);
  GpuWork gpu_work(collection);
  if (const ProcessorId here = thread.worker->id(); here.kind() == ProcessorKind::GPU) {
    thread.node.gpus.at(here.index()).attach_thread();
    activation.gpu_work = &gpu_work;
  }
  Ending ending{.start_time = stamp()};
  probe.enter();
  std::optional<Status> failure = call_catching(body);
  activation.check_process();
  activation.gpu_work = nullptr;
  if (!gpu_work.exists()) body.reset();  // Otherwise the device may still be using what it holds.
  probe.leave();
  ending.complete_time = stamp();
  ending.argument_bytes = activation.argument_bytes;

  const bool has_asynchronous_work =
      !failure && (gpu_work.exists() || !activation.asynchronous_work.empty()) && !is_interrupted();
  if (failure) {
    ending.outcome = Outcome::THREW;
    ending.status = std::move(*failure);
    if (!activation.throw_site.empty()) {
      collection.add_measurement(OperationBacktrace{std::move(activation.throw_site)}, false);
    }
  } else {
    ending.end_time = ending.complete_time;
  }
  if (gpu_work.exists()) {
    Status status = gpu_work.finish(&probe);
    if (has_asynchronous_work) ending.status = std::move(status);
    body.reset();
    ending.complete_time = stamp();
  }
  probe.finish();
  if (has_asynchronous_work && !activation.asynchronous_work.empty()) {
    Status status = await_asynchronous_work(activation.asynchronous_work);
    if (ending.status.succeeded()) ending.status = std::move(status);
    ending.complete_time = stamp();
  }
  if (!stop_running() && ending.status.succeeded()) {
    ending.status = {has_asynchronous_work ? Status::COMPLETED_WITH_ERRORS : Status::TERMINATED_EARLY,
                     Faults::ERROR_CANCELLED, ByteArray(cancellation_reason())};
    if (!has_asynchronous_work) ending.end_time = INVALID_TIMESTAMP;
  }
  if (!failure && !ending.status.succeeded()) ending.outcome = Outcome::FAILED_OTHERWISE;
  return ending;
}

Event launch_task(ThreadState& thread, ProcessorId processor, std::string_view name, Closure&& body,
                  const LaunchOptions& options) {
  Destination& destination = thread.node.processors.find(processor);
  const Launch launch(thread, name, options);
  Operation& task = create_task(launch, destination, std::move(body));
  const Event finish = task.event();
  task.submit(thread);
  return finish;
}

}  // namespace

Operation& detail::create_task(const Launch& launch, Destination& destination, Closure&& body) {
  return launch.thread.node.events.create<Task>(launch.thread.slots, launch, destination, std::move(body));
}

Operation& detail::create_guest_task(const Launch& launch, Destination& destination, Closure& body,
                                     const Origin& origin) {
  return launch.thread.node.events.create<GuestTask>(launch.thread.slots, launch, destination, body, origin);
}

Explanation detail::explain_task_absence(ProfilingMeasurementID id, Outcome outcome) {
  using enum AbsenceReason;
  if (!is_only_for_tasks(id)) return explain_inapplicable(id);
  if (outcome == Outcome::NEVER_STARTED) return {NOT_REACHED, "the task was cancelled before it started"};
  if (id == PMID_OP_BACKTRACE) {
    if (outcome != Outcome::THREW) return {NOT_APPLICABLE, "the task threw nothing"};
    return {UNSUPPORTED, "this C++ runtime does not let the place of a throw be captured"};
  }
  return BodyProbe::not_recorded;
}

Event Processor::spawn_closure(std::string_view name, Closure&& body, const LaunchOptions& options) const {
  const Caller caller;
  return launch_task(caller.thread(), *this, name, std::move(body), options);
}

Event Processor::spawn(TaskId task, ByteSpan arguments, const LaunchOptions& options) const {
  const Caller caller;
  const TaskFunction& function = caller.node().tasks.at(task, arguments.size());
  if (caller.node().is_foreign(*this)) {
    caller.node().check_processor(*this);
    remote::check_launch_size(options.requests);
    Operation& envoy = remote::create_task({caller.thread(), function.name, options}, *this, arguments);
    const Event finish = envoy.event();
    envoy.submit(caller.thread());
    return finish;
  }
  return launch_task(
      caller.thread(), *this, function.name,
      {std::in_place, [&function, copy = ByteArray(arguments)] { function.call(copy.bytes()); }}, options);
}

Event this_task::finish_event() {
  const Operation* operation = current_operation();
  return operation != nullptr ? operation->public_event() : EventId();
}

bool this_task::cancellation_requested() {
  const Operation* operation = current_operation();
  return operation != nullptr && operation->is_interrupted();
}

void this_task::report_fault(int error_code, ByteSpan details) {
  throw ApplicationFault(error_code, details);
}

void this_task::complete_after(Event work) {
  if (current_operation() == nullptr) throw UsageError("complete_after can only be called from a task");
  if (work == finish_event()) throw UsageError("a task cannot complete after its own finish event");
  if (known_state(work) != EventState::TRIGGERED) Activation::current()->asynchronous_work.push_back(work);
}

}  // namespace debrief

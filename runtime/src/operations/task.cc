#include "operations/task.h"

#include <debrief/profiling/detail/body_probe.h>
#include <debrief/runtime/this_task.h>

#include "core/node.h"
#include "gpu/work.h"
#include "operations/activation.h"
#include "operations/faults.h"
#include "operations/launch.h"

namespace debrief {
namespace {

using namespace detail;
using namespace ProfilingMeasurements;

class Task final : public Operation {
 public:
  Task(EventId event, const Launch& launch, Destination& destination, Closure&& body)
      : Operation(event, launch, destination), body_(std::move(body)) {}

 private:
  Ending execute(ThreadState& thread, ProfilingMeasurementCollection& collection) override;
  void discard(ThreadState& thread, ProfilingMeasurementCollection& collection) override;
  std::size_t footprint() const override { return sizeof(Task); }
  OperationKind kind() const override { return OperationKind::TASK; }
  Explanation explain_absence(ProfilingMeasurementID id, Outcome outcome) const override;

  Closure body_;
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

Ending Task::execute(ThreadState& thread, ProfilingMeasurementCollection& collection) {
  collection.add_measurement(OperationProcessorUsage{thread.worker->id()});
  BodyProbe probe(collection);
  probe.prepare();
  Activation activation(thread, priority(), *this);
  GpuWork gpu_work(collection);
  if (const ProcessorId here = thread.worker->id(); here.kind() == ProcessorKind::GPU) {
    thread.node.gpus.at(here.index()).attach_thread();
    activation.gpu_work = &gpu_work;
  }
  Ending ending{.start_time = stamp()};
  probe.enter();
  std::optional<Status> failure = call_catching(body_);
  activation.gpu_work = nullptr;
  if (!gpu_work.exists()) body_.reset();  // Otherwise the device may still be using what it holds.
  probe.leave();
  ending.complete_time = stamp();
  probe.finish();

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
    Status status = gpu_work.finish();
    if (has_asynchronous_work) ending.status = std::move(status);
    body_.reset();
    ending.complete_time = stamp();
  }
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

void Task::discard(ThreadState& /*thread*/, ProfilingMeasurementCollection& collection) {
  body_.reset();
  collection.add_measurement(OperationEventWaits(), false);
}

Explanation Task::explain_absence(ProfilingMeasurementID id, Outcome outcome) const {
  using enum AbsenceReason;
  if (!is_only_for_tasks(id)) return explain_inapplicable(id);
  if (outcome == Outcome::NEVER_STARTED) return {NOT_REACHED, "the task was cancelled before it started"};
  if (id == PMID_OP_BACKTRACE) {
    if (outcome != Outcome::THREW) return {NOT_APPLICABLE, "the task threw nothing"};
    return {UNSUPPORTED, "this C++ runtime does not let the place of a throw be captured"};
  }
  return BodyProbe::not_recorded;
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

Event Processor::spawn_closure(std::string_view name, Closure&& body, const LaunchOptions& options) const {
  const Caller caller;
  return launch_task(caller.thread(), *this, name, std::move(body), options);
}

Event Processor::spawn(TaskId task, ByteSpan arguments, const LaunchOptions& options) const {
  const Caller caller;
  const TaskFunction& function = caller.node().tasks.at(task, arguments.size());
  return launch_task(
      caller.thread(), *this, function.name,
      {std::in_place, [&function, copy = ByteArray(arguments)] { function.call(copy.bytes()); }}, options);
}

Event this_task::finish_event() {
  const Operation* operation = current_operation();
  return operation != nullptr ? operation->event() : EventId();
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
  if (work.state() != EventState::TRIGGERED) Activation::current()->asynchronous_work.push_back(work);
}

}  // namespace debrief

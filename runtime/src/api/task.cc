// The public calls on processors, and those that a task makes about itself.
#include <debrief/runtime/faults.h>
#include <debrief/runtime/this_task.h>

#include "api/api_call.h"
#include "cluster/remote_handles.h"
#include "cluster/remote_operation.h"
#include "operations/activation.h"
#include "operations/launch.h"
#include "operations/task.h"

namespace debrief {

namespace {

using namespace detail;

Event launch_task(ThreadState& thread, ProcessorId processor, std::string_view name, Closure&& body,
                  const LaunchOptions& options) {
  Destination& destination = thread.scheduler.processors.find(processor);
  const Launch launch(thread, name, options);
  Operation& task = create_task(launch, destination, std::move(body));
  const Event finish = task.event();
  task.submit(thread);
  return finish;
}

}  // namespace

Event Processor::spawn_closure(std::string_view name, Closure&& body, const LaunchOptions& options) const {
  const ApiCall caller;
  return launch_task(caller.thread(), *this, name, std::move(body), options);
}

Event Processor::spawn(TaskId task, ByteSpan arguments, const LaunchOptions& options) const {
  const ApiCall caller;
  const TaskFunction& function = caller.node().operations.tasks.at(task, arguments.size());
  if (caller.node().self.is_foreign(*this)) {
    caller.node().cluster->processors.check(*this);
    check_launch_size(options.requests);
    Operation& operation = create_remote_task(*caller.node().cluster,
                                              {caller.thread(), function.name, options}, *this, arguments);
    const Event finish = operation.event();
    operation.submit(caller.thread());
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
  Node& own = Node::get();
  if (own.events.state(work) != EventState::TRIGGERED) {
    TaskActivation::current()->asynchronous_work.push_back(work);
  } else if (work.exists()) {
    const Timestamp now = link_time(own.profiler);
    link_own_action(own.profiler, {.kind = EventLink::WAIT, .after = work, .time = now, .since = now});
  }
}

Processor Processor::current() {
  const detail::ThreadState* thread = detail::ThreadState::current();
  return thread != nullptr && thread->worker != nullptr ? thread->worker->id() : ProcessorId();
}

std::vector<Processor> Processor::members() const {
  const Node& own = Node::get();
  return own.self.is_foreign(*this) ? own.cluster->processors.members_of(*this)
                                    : own.scheduler.processors.members_of(*this);
}

std::size_t Processor::queue_length() const {
  const Node& own = Node::get();
  return own.self.is_foreign(*this) ? remote::queue_length(*own.cluster, *this)
                                    : own.scheduler.processors.queue_length(*this);
}

}  // namespace debrief

// Makes a subgraph's plan, and instantiates it.
#include <debrief/profiling/host/text.h>
#include <debrief/runtime/subgraph.h>
#include <fmt/format.h>

#include "api/api_call.h"
#include "base/profiler.h"
#include "cluster/remote_operation.h"
#include "operations/task.h"
#include "subgraphs/instantiation.h"

namespace debrief::detail {

namespace {

/// Throws `UsageError` unless there is a plan, and it was made for `node`.
const Plan& checked_plan(const std::shared_ptr<const Plan>& plan, const Node& node) {
  if (!plan) throw UsageError("this subgraph has no definition");
  if (plan->node_serial != node.serial()) {
    throw UsageError(fmt::format("subgraph {} was made for an earlier runtime", in_quotes(plan->name)));
  }
  return *plan;
}

void resolve_task(Plan::Step& step, const TaskStep& task, const Node& node) {
  const std::function<void(ByteSpan)>* body = std::get_if<0>(&task.body);
  if (const auto* id = std::get_if<TaskId>(&task.body)) {
    const TaskFunction& function = node.operations.tasks.at(*id, step.arguments.size);
    body = &function.call;
    step.name = function.name;
  }
  if (node.self.is_foreign(task.processor) && std::holds_alternative<TaskId>(task.body)) {
    node.cluster->processors.check(task.processor);
    check_launch_size(step.requests);
    step.create = [&cluster = *node.cluster, &task](const Launch& launch, ByteSpan arguments) -> Operation& {
      return create_remote_task(cluster, launch, task.processor, arguments);
    };
  } else {
    step.create = [&destination = node.scheduler.processors.find(task.processor), body](
                      const Launch& launch, ByteSpan arguments) -> Operation& {
      return create_task(launch, destination, {std::in_place, [body, arguments] { (*body)(arguments); }});
    };
  }
}

void resolve_transfer(Plan::Step& step, const Transfer& transfer, Node& node) {
  const NodeId host = node.transfers.check(transfer);
  if (host != node.self.id) check_launch_size(step.requests, TransferAccess::parts_of(transfer));
  step.create = [&node, &transfer, host](const Launch& launch, ByteSpan /*arguments*/) -> Operation& {
    return host == node.self.id ? node.transfers.create(launch, transfer)
                                : create_remote_transfer(*node.cluster, launch, host, transfer);
  };
}

/// Looks up what the step names, and throws now for anything that launching it would refuse.
void resolve(Plan::Step& step, Node& node) {
  if (const auto* task = std::get_if<TaskStep>(&step.work)) {
    resolve_task(step, *task, node);
  } else if (const auto* transfer = std::get_if<Transfer>(&step.work)) {
    resolve_transfer(step, *transfer, node);
  } else {
    const Plan& nested = checked_plan(std::get<std::shared_ptr<const Plan>>(step.work), node);
    step.name = nested.name;
    step.requests = requests_for(nested, step.requests);
  }
  step.name = clip_name(step.name, limits::data_bytes);
  check_data_size("a step's argument block", step.arguments.size);
  for (const ProfilingRequest& request : step.requests) node.delivery.router.check(request);
}

}  // namespace

std::shared_ptr<const Plan> make_plan(std::string_view name, std::vector<StepDescription> steps,
                                      const ProfilingRequestSet& requests) {
  Node& node = Node::get();
  for (const ProfilingRequest& request : requests) node.delivery.router.check(request);
  auto plan = std::make_shared<Plan>();
  plan->name = clip_name(name, limits::data_bytes);
  plan->node_serial = node.serial();
  plan->requests = requests;
  plan->steps.reserve(steps.size());  // Steps must not move: each `create` refers to its own step.
  for (StepDescription& description : steps) {
    Plan::Step& step = plan->steps.emplace_back(Plan::Step{std::move(description)});
    resolve(step, node);
    const auto* nested = std::get_if<std::shared_ptr<const Plan>>(&step.work);
    plan->steps_have_requests |=
        !step.requests.empty() || (nested != nullptr && (*nested)->steps_have_requests);
  }
  link_steps(*plan);
  return plan;
}

Event instantiate(const std::shared_ptr<const Plan>& plan, ByteSpan arguments, const LaunchOptions& options) {
  const ApiCall caller;
  checked_plan(plan, caller.node());
  return launch_instantiation(caller.thread(), plan, arguments, options);
}

}  // namespace debrief::detail

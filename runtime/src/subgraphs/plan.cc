#include "subgraphs/plan.h"

#include <debrief/profiling/host/text.h>
#include <debrief/runtime/subgraph.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/profiler.h"

namespace debrief::detail {
namespace {

/// Throws a `UsageError` that names one cycle. `unmet[i]` is the number of step `i`'s predecessors that can
/// never end.
[[noreturn]] void throw_cycle(const Plan& plan, const std::vector<std::size_t>& unmet) {
  constexpr std::size_t steps_shown = 10;
  const auto stuck_before = [&](std::size_t step) {
    return *std::ranges::find_if(plan.steps[step].predecessors,
                                 [&](std::uint32_t other) { return unmet[other] != 0; });
  };
  auto start = static_cast<std::size_t>(std::ranges::max_element(unmet) - unmet.begin());
  for (std::vector<bool> seen(unmet.size()); !seen[start]; start = stuck_before(start)) seen[start] = true;

  std::string chain = in_quotes(plan.steps[start].name);
  for (std::size_t step = start, shown = 0; shown == 0 || step != start; ++shown) {
    if (shown == steps_shown) {
      chain += ", and so on";
      break;
    }
    step = stuck_before(step);
    chain += fmt::format("{} waits for {}", shown == 0 ? "" : ", which", in_quotes(plan.steps[step].name));
  }
  throw UsageError(fmt::format("subgraph {} has a cycle: {}", in_quotes(plan.name), chain));
}

}  // namespace

// The outermost destructor on a thread releases the nested plans in a loop, so that deep nesting cannot
// overflow the stack.
Plan::~Plan() {
  using PlanList = std::vector<std::shared_ptr<const Plan>>;
  static constinit thread_local PlanList* to_release = nullptr;
  PlanList own;
  const bool is_outermost = to_release == nullptr;
  if (is_outermost) to_release = &own;
  for (Step& step : steps) {
    if (auto* nested = std::get_if<std::shared_ptr<const Plan>>(&step.work))
      to_release->push_back(std::move(*nested));
  }
  while (!own.empty()) {
    const std::shared_ptr<const Plan> last = std::move(own.back());
    own.pop_back();
  }
  if (is_outermost) to_release = nullptr;
}

void link_steps(Plan& plan) {
  std::vector<std::size_t> unmet;
  for (std::uint32_t i = 0; i < plan.steps.size(); ++i) {
    const std::vector<std::uint32_t>& predecessors = plan.steps[i].predecessors;
    unmet.push_back(predecessors.size());
    if (predecessors.empty()) plan.roots.push_back(i);
    for (const std::uint32_t earlier : predecessors) plan.steps[earlier].successors.push_back(i);
  }
  std::vector<std::uint32_t> order = plan.roots;
  for (std::size_t done = 0; done < order.size(); ++done) {
    for (const std::uint32_t later : plan.steps[order[done]].successors) {
      if (--unmet[later] == 0) order.push_back(later);
    }
  }
  if (order.size() != plan.steps.size()) throw_cycle(plan, unmet);
}

ProfilingRequestSet requests_for(const Plan& plan, const ProfilingRequestSet& more) {
  ProfilingRequestSet all = plan.requests;
  for (const ProfilingRequest& request : more) all.add_request(request);
  return all;
}

StepList::StepList() {
  static constinit std::atomic<std::uint64_t> last_serial{0};
  serial_ = ++last_serial;
}

Step StepList::add(StepDescription&& step, const StepOptions& options) {
  if (const auto* nested = std::get_if<std::shared_ptr<const Plan>>(&step.work);
      nested != nullptr && !*nested) {
    throw UsageError("a subgraph that has no definition cannot be a step");
  }
  step.requests = options.requests;
  step.priority = options.priority;
  step.label = hosting::OperationLabel(options.source, options.size, options.tags);
  for (const Step earlier : options.after) step.predecessors.push_back(index_of(earlier));
  Step added;
  added.definition_ = serial_;
  added.index_ = static_cast<std::uint32_t>(steps_.size());
  steps_.push_back(std::move(step));
  return added;
}

void StepList::add_dependency(Step earlier, Step later) {
  const std::uint32_t predecessor = index_of(earlier);
  steps_[index_of(later)].predecessors.push_back(predecessor);
}

std::uint32_t StepList::index_of(Step step) const {
  if (step.definition_ != serial_ || step.index_ >= steps_.size()) {
    throw UsageError("a dependency names a step that is not of this definition");
  }
  return step.index_;
}

}  // namespace debrief::detail

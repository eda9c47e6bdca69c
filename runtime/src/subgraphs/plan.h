#pragma once

#include <debrief/runtime/detail/steps.h>

#include <functional>

namespace debrief::detail {

class Operation;
struct Launch;

/// A subgraph's definition, checked against one node and with its names looked up. Immutable once built.
struct Plan {
  struct Step : StepDescription {
    std::vector<std::uint32_t> successors{};
    /// For a task or a transfer: creates its operation, local or remote. The operation may point into this
    /// step.
    std::function<Operation&(const Launch& launch, ByteSpan arguments)> create{};
  };

  Plan() = default;
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;
  ~Plan();

  std::string name;
  std::uint64_t node_serial = 0;  ///< Identifies the runtime that the plan was made for.
  ProfilingRequestSet requests;
  bool steps_have_requests = false;  ///< Includes the steps of nested plans.
  std::vector<Step> steps;
  std::vector<std::uint32_t> roots;
};

/// Fills in the roots and each step's successors. Throws `UsageError` if the steps form a cycle.
void link_steps(Plan& plan);
/// The plan's requests, and then `more`. Throws `LimitError`.
ProfilingRequestSet requests_for(const Plan& plan, const ProfilingRequestSet& more);

}  // namespace debrief::detail

#pragma once

#include <debrief/runtime/detail/steps.h>

namespace debrief::detail {

class Destination;
class Node;

/// A subgraph's definition, checked against one node and with its names looked up. It never changes.
struct Plan {
  struct Step : StepDescription {
    std::vector<std::uint32_t> successors{};
    NodeId host = 0;  // Where a task or a transfer runs.
    // For a task of this node.
    Destination* destination = nullptr;
    const std::function<void(ByteSpan)>* body = nullptr;
  };

  Plan() = default;
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;
  ~Plan();

  std::string name;
  std::uint64_t node_serial = 0;
  ProfilingRequestSet requests;
  bool steps_have_requests = false;  ///< At any depth.
  std::vector<Step> steps;
  std::vector<std::uint32_t> roots;
};

/// Throws `UsageError` unless there is a plan, and it was made for `node`.
const Plan& checked_plan(const std::shared_ptr<const Plan>& plan, const Node& node);
/// The plan's requests, and then `more`. Throws `LimitError`.
ProfilingRequestSet requests_for(const Plan& plan, const ProfilingRequestSet& more);

}  // namespace debrief::detail

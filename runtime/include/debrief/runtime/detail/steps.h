// A subgraph's definition, with the type of its arguments erased.
#pragma once

#include <debrief/profiling/host/label.h>
#include <debrief/runtime/transfer.h>

#include <functional>
#include <string>
#include <variant>

#pragma GCC visibility push(default)

namespace debrief::detail {

struct Plan;

/// Where a step gets its arguments: `size` bytes at `offset` in the instantiation's arguments, or `fixed` if
/// there is no offset.
struct ArgumentSource {
  ByteSpan pick(ByteSpan given) const { return offset ? given.subspan(*offset, size) : fixed.bytes(); }

  std::optional<std::size_t> offset{};
  std::size_t size = 0;
  ByteArray fixed{};
};

struct TaskStep {
  ProcessorId processor;
  std::variant<std::function<void(ByteSpan)>, TaskId> body;
};

struct StepDescription {
  std::variant<TaskStep, Transfer, std::shared_ptr<const Plan>> work;
  std::string name{};  ///< Empty for a registered task or a subgraph, which have names already.
  ArgumentSource arguments{};
  ProfilingRequestSet requests{};
  int priority = 0;
  std::vector<std::uint32_t> predecessors{};
  hosting::OperationLabel label{};
};

/// Checks the steps and prepares them for launching. Throws as the constructor of `Subgraph` describes.
std::shared_ptr<const Plan> make_plan(std::string_view name, std::vector<StepDescription> steps,
                                      const ProfilingRequestSet& requests);
Event instantiate(const std::shared_ptr<const Plan>& plan, ByteSpan arguments, const LaunchOptions& options);

}  // namespace debrief::detail

#pragma GCC visibility pop

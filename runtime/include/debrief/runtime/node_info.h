/// @file
/// The description of a node, as listed by `Runtime::nodes`.
#pragma once

#include <debrief/runtime/memory.h>

#include <string>
#include <vector>

#pragma GCC visibility push(default)

namespace debrief {

/// The processors and memories that one process of the job had when it started.
struct NodeInfo {
  NodeId id = 0;
  std::string host{};

  Processor cpus{};     ///< That node's `Runtime::cpus`.
  Processor utility{};  ///< That node's `Runtime::utility`.
  Processor io{};       ///< That node's `Runtime::io`.
  Processor gpus{};     ///< That node's `Runtime::gpus`. If it has no GPU, `gpus.exists()` is false.
  Memory memory{};      ///< That node's `Runtime::memory`.

  std::vector<Processor> processors{};  ///< In order of id, without the groups.
  std::vector<Memory> memories{};
};

}  // namespace debrief

#pragma GCC visibility pop

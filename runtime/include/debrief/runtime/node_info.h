#pragma once

#include <debrief/runtime/memory.h>

#include <string>
#include <vector>

#pragma GCC visibility push(default)

namespace debrief {

/// What one process of the job had when it started.
struct NodeInfo {
  NodeId id = 0;
  std::string host{};

  /// What the `Runtime` members of these names give there. `gpus` is none if it has no GPU.
  Processor cpus{};
  Processor utility{};
  Processor io{};
  Processor gpus{};
  Memory memory{};

  std::vector<Processor> processors{};  ///< In order of id, without the groups.
  std::vector<Memory> memories{};
};

}  // namespace debrief

#pragma GCC visibility pop

#pragma once

#include <debrief/runtime/processor.h>

#include <functional>
#include <set>
#include <string>

#include "core/registry.h"

namespace debrief::detail {

struct TaskFunction {
  std::string name;
  std::function<void(ByteSpan)> call;
  std::optional<std::size_t> argument_bytes;  ///< Unset if any size will do.
};

/// A node's registered tasks. Thread-safe.
class TaskRegistry {
 public:
  TaskId add(TaskFunction function);
  /// Throws `UsageError` if there is no such task, or it does not take that many bytes.
  const TaskFunction& at(TaskId id, std::size_t argument_bytes) const;

 private:
  std::mutex names_mutex_;
  std::set<std::string> names_;
  Registry<TaskFunction> functions_;
};

}  // namespace debrief::detail

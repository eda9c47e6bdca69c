#pragma once

#include <debrief/runtime/processor.h>

#include <functional>
#include <string>

#include "base/registry.h"

namespace debrief::detail {

struct TaskFunction {
  /// Throws `UsageError` unless it takes that many.
  void check_arguments(std::size_t bytes) const;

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
  /// Null if there is none yet.
  const TaskFunction* find(std::string_view name) const { return functions_.find(functions_.id_of(name, 0)); }

 private:
  std::mutex add_mutex_;
  Registry<TaskFunction> functions_;
};

}  // namespace debrief::detail

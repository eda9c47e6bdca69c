#pragma once

#include <debrief/profiling/mutex.h>
#include <debrief/runtime/processor.h>

#include <functional>
#include <string>

#include "base/registry.h"

namespace debrief::detail {

/// A registered task's function.
struct TaskFunction {
  /// Throws `UsageError` unless the task accepts an argument block of that size.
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
  /// Null if no task of that name has been registered yet.
  const TaskFunction* find(std::string_view name) const { return functions_.find(functions_.id_of(name, 0)); }

 private:
  Mutex add_mutex_;  // Makes the check for a duplicate name and the insertion one step.
  Registry<TaskFunction> functions_;
};

}  // namespace debrief::detail

#include "operations/task_registry.h"

#include <debrief/profiling/detail/text.h>
#include <fmt/core.h>

namespace debrief::detail {

TaskId TaskRegistry::add(TaskFunction function) {
  check_data_size("a task's name", function.name.size());
  if (!function.call) throw UsageError(fmt::format("task {} has no function", quoted(function.name)));
  const std::lock_guard lock(names_mutex_);
  if (!names_.insert(function.name).second) {
    throw UsageError(fmt::format("a task named {} is already registered", quoted(function.name)));
  }
  return {functions_.add(std::move(function))};
}

const TaskFunction& TaskRegistry::at(TaskId id, std::size_t argument_bytes) const {
  const TaskFunction* function = functions_.find(id.id);
  if (function == nullptr)
    throw UsageError(fmt::format("task {} was not registered with this runtime", id.id));
  check_data_size("a task's argument block", argument_bytes);
  if (function->argument_bytes && argument_bytes != *function->argument_bytes) {
    throw UsageError(fmt::format("task {} takes {} bytes of arguments, not {}", quoted(function->name),
                                 *function->argument_bytes, argument_bytes));
  }
  return *function;
}

}  // namespace debrief::detail

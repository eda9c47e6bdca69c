#include "operations/task_registry.h"

#include <debrief/profiling/host/text.h>
#include <fmt/format.h>
#include "base/profiler.h"

namespace debrief::detail {

void TaskFunction::check_arguments(std::size_t bytes) const {
  check_data_size("a task's argument block", bytes);
  if (argument_bytes && bytes != *argument_bytes)
    throw UsageError(
        fmt::format("task {} takes {} bytes of arguments, not {}", in_quotes(name), *argument_bytes, bytes));
}

TaskId TaskRegistry::add(TaskFunction function) {
  check_data_size("a task's name", function.name.size());
  if (!function.call) throw UsageError(fmt::format("task {} has no function", in_quotes(function.name)));
  const MutexLock lock(add_mutex_);
  if (find(function.name) != nullptr) {
    throw UsageError(fmt::format("a task named {} is already registered", in_quotes(function.name)));
  }
  std::string name = function.name;
  return {functions_.add(std::move(name), std::move(function))};
}

const TaskFunction& TaskRegistry::at(TaskId id, std::size_t argument_bytes) const {
  const TaskFunction* function = functions_.find(id.id);
  if (function == nullptr)
    throw UsageError(fmt::format("task {} was not registered with this runtime", id.id));
  function->check_arguments(argument_bytes);
  return *function;
}

}  // namespace debrief::detail

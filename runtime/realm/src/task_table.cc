#include "task_table.h"

#include <debrief/profiling/host/text.h>
#include <fmt/format.h>

namespace debrief::detail::realm {
namespace {

constinit thread_local const ProfilingResponse* current_response = nullptr;

/// Sets `current_response` while a response task runs. If the task blocks, another on the same thread may
/// overwrite the pointer. Each task clears it at its end, so it never dangles.
struct Handling {
  explicit Handling(const ProfilingResponse& response) { current_response = &response; }
  Handling(const Handling&) = delete;
  Handling& operator=(const Handling&) = delete;
  ~Handling() { current_response = nullptr; }
};

void do_nothing(const void* /*args*/, std::size_t /*arglen*/, const void* /*user_data*/,
                std::size_t /*user_data_len*/, Realm::Processor /*processor*/) {}

}  // namespace

TaskTable::TaskTable(Runtime& runtime) : runtime_(runtime) {
  for (const ProcessorKind kind :
       {ProcessorKind::CPU, ProcessorKind::UTILITY, ProcessorKind::IO, ProcessorKind::GPU}) {
    std::ranges::copy(runtime.processors(kind), std::back_inserter(processors_));
  }
  add(Realm::Processor::TASK_ID_PROCESSOR_NOP, processors_, do_nothing, {});
}

bool TaskTable::add(Id id, std::span<const Processor> processors, Realm::Processor::TaskFuncPtr function,
                    ByteSpan user_data) {
  if (function == nullptr) throw UsageError(fmt::format("task {} has no function", id));
  check_data_size("a task's registration data", user_data.size());
  const MutexLock lock(mutex_);
  Entry* known = find(id);
  Entry& entry = known != nullptr ? *known : create(id);
  const auto is_taken = [&](Processor processor) {
    return entry.functions[position_of(processor)] != nullptr;
  };
  if (std::ranges::any_of(processors, is_taken)) return false;
  const Function& added = functions_.emplace_back(Function{function, ByteArray(user_data)});
  for (const Processor processor : processors) entry.functions[position_of(processor)] = &added;
  return true;
}

TaskTable::Entry& TaskTable::create(Id id) {
  Entry& entry = entries_.emplace_back();
  const std::string name = fmt::format("task {}", id);
  entry.id = id;
  entry.functions = std::vector<std::atomic<const Function*>>(processors_.size());
  entry.task = runtime_.register_task(name, [this, &entry](ByteSpan arguments) { call(entry, arguments); });
  const auto respond = [this, &entry](const ProfilingResponse& response) {
    const Handling handling(response);
    call(entry, response.bytes());
  };
  entry.callback = runtime_.register_callback(name, respond).release();
  entry.next = buckets_[id % buckets_.size()];
  buckets_[id % buckets_.size()] = &entry;
  return entry;
}

TaskTable::Entry* TaskTable::find(Id id) const {
  Entry* entry = buckets_[id % buckets_.size()];
  while (entry != nullptr && entry->id != id) entry = entry->next;
  return entry;
}

std::size_t TaskTable::position_of(Processor processor) const {
  if (processor.index() < processors_.size() && processors_[processor.index()] == processor)
    return processor.index();
  const auto found = std::ranges::lower_bound(processors_, processor);
  if (processor.exists() && processor.node() != runtime_.node()) {
    throw UsageError(fmt::format("{} is in another process: each node registers its own tasks",
                                 hosting::printed(processor)));
  }
  if (found == processors_.end() || *found != processor) {
    throw UsageError(processor.exists() ? fmt::format("{} cannot run Realm tasks in this runtime",
                                                      hosting::printed(processor))
                                        : "no processor was named");
  }
  return static_cast<std::size_t>(found - processors_.begin());
}

const TaskTable::Function& TaskTable::function_on(Processor processor, const Entry& entry) const {
  const Function* function = entry.functions[position_of(processor)];
  if (function == nullptr) {
    // `add` registers the native task before it stores the functions, which releases any launch from another
    // node that was waiting. Take the lock to wait for `add` to finish.
    const MutexLock lock(mutex_);
    function = entry.functions[position_of(processor)];
  }
  if (function == nullptr)
    throw UsageError(fmt::format("task {} is not registered on {}", entry.id, hosting::printed(processor)));
  return *function;
}

const TaskTable::Handles& TaskTable::at(Id id, Processor processor) const {
  const Entry* entry = find(id);
  if (entry == nullptr) throw UsageError(fmt::format("task {} is not registered on any processor", id));
  if (processor.node() != processors_.front().node() && processor.exists()) return *entry;
  if (processor.kind() == ProcessorKind::GROUP) {
    for (const Processor member : processor.members()) function_on(member, *entry);
  } else {
    function_on(processor, *entry);
  }
  return *entry;
}

void TaskTable::call(const Entry& entry, ByteSpan arguments) const {
  const Processor here = Processor::current();
  const Function& function = function_on(here, entry);
  function.pointer(arguments.empty() ? nullptr : arguments.data(), arguments.size(),
                   function.user_data.base(), function.user_data.size(), {here.id});
}

const ProfilingResponse* TaskTable::response_at(ByteSpan bytes) {
  const ProfilingResponse* response = current_response;
  const bool matches = response != nullptr && response->bytes().data() == bytes.data() &&
                       response->bytes().size() == bytes.size();
  return matches ? response : nullptr;
}

}  // namespace debrief::detail::realm

#include <fmt/format.h>

#include "program.h"

namespace Realm {
namespace {

using debrief::detail::realm::Program;
using debrief::detail::realm::span_of;
using debrief::realm::native;

Event add_task(std::span<const debrief::Processor> processors, Processor::TaskFuncID id,
               Processor::TaskFuncPtr function, const ProfilingRequestSet& requests,
               debrief::ByteSpan user_data) {
  Program& program = Program::get();
  // Convert the requests first, so that nothing is registered if they are refused.
  const debrief::ProfilingRequestSet checked = native(requests);
  if (!program.tasks.add(id, processors, function, user_data)) {
    throw debrief::UsageError(fmt::format("task {} is already registered on one of those processors", id));
  }
  if (requests.empty()) return Event::NO_EVENT;
  // An empty task answers the requests. It runs on a channel, since the caller may hold its own processor
  // while it waits for the event.
  const std::vector<debrief::Processor> channels =
      program.runtime.processors(debrief::ProcessorKind::CHANNEL);
  const debrief::Processor place = channels.empty() ? program.runtime.cpus() : channels.front();
  return {place.spawn("registration", [] {}, {.requests = checked, .source = {}}).id};
}

}  // namespace

Processor::Kind Processor::kind() const {
  switch (native(*this).kind()) {
    case debrief::ProcessorKind::CPU:
      return LOC_PROC;
    case debrief::ProcessorKind::UTILITY:
      return UTIL_PROC;
    case debrief::ProcessorKind::IO:
      return IO_PROC;
    case debrief::ProcessorKind::GPU:
      return TOC_PROC;
    case debrief::ProcessorKind::GROUP:
      return PROC_GROUP;
    default:
      return NO_KIND;
  }
}

AddressSpace Processor::address_space() const { return native(*this).node(); }

Event Processor::spawn(TaskFuncID func_id, const void* args, std::size_t arglen, Event wait_on, int priority,
                       debrief::SourceLocation source) const {
  const debrief::TaskId task = Program::get().tasks.at(func_id, native(*this)).task;
  return {native(*this)
              .spawn(task, span_of(args, arglen),
                     {.after = native(wait_on), .priority = priority, .source = source})
              .id};
}

Event Processor::spawn(TaskFuncID func_id, const void* args, std::size_t arglen,
                       const ProfilingRequestSet& requests, Event wait_on, int priority,
                       debrief::SourceLocation source) const {
  const debrief::TaskId task = Program::get().tasks.at(func_id, native(*this)).task;
  return {
      native(*this)
          .spawn(task, span_of(args, arglen), {native(requests), native(wait_on), priority, {}, {}, source})
          .id};
}

Event Processor::register_task(TaskFuncID func_id, const CodeDescriptor& codedesc,
                               const ProfilingRequestSet& requests, const void* user_data,
                               std::size_t user_data_len) const {
  return add_task(native(*this).members(), func_id, codedesc.function_, requests,
                  span_of(user_data, user_data_len));
}

Event Processor::register_task_by_kind(Kind target_kind, bool /*global*/, TaskFuncID func_id,
                                       const CodeDescriptor& codedesc, const ProfilingRequestSet& requests,
                                       const void* user_data, std::size_t user_data_len) {
  std::vector<debrief::Processor> processors = Program::get().tasks.processors();
  std::erase_if(processors,
                [&](debrief::Processor processor) { return Processor{processor.id}.kind() != target_kind; });
  return add_task(processors, func_id, codedesc.function_, requests, span_of(user_data, user_data_len));
}

void Processor::get_group_members(std::vector<Processor>& members) const {
  members.clear();
  for (const debrief::Processor member : native(*this).members()) members.push_back({member.id});
}

void Processor::get_group_members(Processor* members, std::size_t& count) const {
  std::vector<Processor> all;
  get_group_members(all);
  if (members != nullptr) std::copy_n(all.begin(), std::min(count, all.size()), members);
  count = all.size();
}

Processor Processor::get_executing_processor() { return {debrief::Processor::current().id}; }

Event Processor::get_current_finish_event() { return {debrief::this_task::finish_event().id}; }

void Processor::report_execution_fault(int reason, const void* reason_data, std::size_t reason_size) {
  throw ApplicationException(reason, reason_data, reason_size);
}

ProcessorGroup ProcessorGroup::create_group(std::span<const Processor> members) {
  std::vector<debrief::Processor> converted;
  converted.reserve(members.size());
  for (const Processor member : members) converted.push_back(native(member));
  return {{Program::get().runtime.create_group(converted).id}};
}

}  // namespace Realm

#pragma once

#include <debrief/profiling/tags.h>
#include <realm/event.h>

#include <vector>

#pragma GCC visibility push(default)

namespace Realm {

class CodeDescriptor;
class ProfilingRequestSet;

struct Processor {
  using id_t = realm_id_t;
  using TaskFuncID = unsigned;
  /// A task's body. In a response task, `args` is the encoded response. `user_data` is what was passed to
  /// `register_task`.
  using TaskFuncPtr = void (*)(const void* args, std::size_t arglen, const void* user_data,
                               std::size_t user_data_len, Processor processor);
  static constexpr bool is_realm_handle = true;
  static const Processor NO_PROC;

  enum Kind { NO_KIND, TOC_PROC, LOC_PROC, UTIL_PROC, IO_PROC, PROC_GROUP, PROC_SET, OMP_PROC, PY_PROC };
  enum { TASK_ID_PROCESSOR_NOP = 0, TASK_ID_FIRST_AVAILABLE = 4 };

  constexpr bool exists() const { return id != 0; }
  constexpr std::strong_ordering operator<=>(const Processor& other) const { return id <=> other.id; }
  constexpr bool operator==(const Processor&) const = default;

  Kind kind() const;
  AddressSpace address_space() const;

  /// Throws `debrief::UsageError` unless the task and every request's response task are registered on the
  /// processors that are to run them.
  Event spawn(TaskFuncID func_id, const void* args, std::size_t arglen, Event wait_on = Event::NO_EVENT,
              int priority = 0, debrief::SourceLocation source = debrief::SourceLocation::current()) const;
  Event spawn(TaskFuncID func_id, const void* args, std::size_t arglen, const ProfilingRequestSet& requests,
              Event wait_on = Event::NO_EVENT, int priority = 0,
              debrief::SourceLocation source = debrief::SourceLocation::current()) const;

  /// The task can be launched as soon as this returns. The returned event is that of an empty operation,
  /// which exists only to answer `requests`. Throws `debrief::UsageError` if one of the processors already
  /// has a task with this id.
  Event register_task(TaskFuncID func_id, const CodeDescriptor& codedesc, const ProfilingRequestSet& requests,
                      const void* user_data = nullptr, std::size_t user_data_len = 0) const;
  static Event register_task_by_kind(Kind target_kind, bool global, TaskFuncID func_id,
                                     const CodeDescriptor& codedesc, const ProfilingRequestSet& requests,
                                     const void* user_data = nullptr, std::size_t user_data_len = 0);

  /// Sets `members` to the members of this group in order of id, or for a single processor, to just that
  /// processor.
  void get_group_members(std::vector<Processor>& members) const;
  /// Writes at most `count` members, or none if `members` is null, and sets `count` to the number of members.
  void get_group_members(Processor* members, std::size_t& count) const;

  static Processor get_executing_processor();
  /// Returns `NO_EVENT` outside a task, and in a response task.
  static Event get_current_finish_event();
  /// Ends the calling task by throwing `ApplicationException`.
  [[noreturn]] static void report_execution_fault(int reason, const void* reason_data,
                                                  std::size_t reason_size);

  id_t id;
};
inline constexpr Processor Processor::NO_PROC{};

struct ProcessorGroup : Processor {
  static const ProcessorGroup NO_PROC_GROUP;

  static ProcessorGroup create_group(std::span<const Processor> members);
  static ProcessorGroup create_group(std::initializer_list<Processor> members) {
    return create_group(std::span(members));
  }
  static ProcessorGroup create_group(const Processor* members, std::size_t count) {
    return create_group(std::span(members, count));
  }
  /// Does nothing: the same members always give the same group, which lasts until shutdown.
  void destroy(Event /*wait_on*/ = Event::NO_EVENT) const {}
};
inline constexpr ProcessorGroup ProcessorGroup::NO_PROC_GROUP{};

class CodeDescriptor {
 public:
  CodeDescriptor() = default;
  CodeDescriptor(Processor::TaskFuncPtr function) : function_(function) {}

 private:
  friend struct Processor;
  Processor::TaskFuncPtr function_ = nullptr;
};

}  // namespace Realm

#pragma GCC visibility pop

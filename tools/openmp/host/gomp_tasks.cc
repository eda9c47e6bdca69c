#include "host/gomp_tasks.h"

#include <cstring>

namespace debrief::openmp {
namespace {

// libgomp's flags.
constexpr unsigned is_final_flag = 0x2;
constexpr unsigned depend_flag = 0x8;
constexpr unsigned if_flag = 0x400;
constexpr unsigned nogroup_flag = 0x800;
constexpr unsigned reduction_flag = 0x1000;
constexpr unsigned detach_flag = 0x2000;

/// It precedes the task's own data.
struct Header {
  /// libgomp uses the first words of a task's data: for the event of a detached task, and for a taskloop's
  /// bounds and reductions. They are copied between here and there.
  std::array<std::uintptr_t, 3> words;
  std::size_t forwarded_bytes;  // Of those, the ones that libgomp writes.
  Task* task;  // With a reference, unless it is listed as unstarted or is a taskloop's pattern.
  Body body;
  void (*copy)(void*, void*);
  void* source;  // For `copy`.
  std::size_t offset;
  bool is_detached;

  std::byte* data() { return reinterpret_cast<std::byte*>(this) + offset; }
};

/// The task's data behind a header, for as long as the call that creates the task.
class WrappedData {
 public:
  /// Throws `std::bad_alloc`.
  WrappedData(const TaskCode& code, Body body) {
    const auto alignment = std::max(static_cast<std::size_t>(code.alignment), alignof(Header));
    const std::size_t offset = (sizeof(Header) + alignment - 1) / alignment * alignment;
    const auto size = static_cast<std::size_t>(code.size);
    // Data with no copy function is plain bytes. libgomp runs an undeferred task in this very block.
    const std::size_t own_size = offset + (code.copy == nullptr ? size : 0);
    bytes_.resize(own_size + alignment, boost::container::default_init);
    void* start = bytes_.data();
    std::size_t space = bytes_.size();
    header = ::new (std::align(alignment, own_size, start, space))
        Header{{}, 0, nullptr, code.body, code.copy, code.data, offset, false};
    if (code.copy == nullptr && size != 0) std::memcpy(header->data(), code.data, size);
    wrapped = {body, header, code.copy != nullptr ? copy : nullptr, static_cast<long>(offset + size),
               static_cast<long>(alignment)};
  }

  Header* header;
  TaskCode wrapped{};

 private:
  static void copy(void* to, void* from) {
    Header& header = *::new (to) Header(*static_cast<const Header*>(from));
    if (header.is_detached) std::memcpy(header.source, header.words.data(), sizeof(void*));
    header.copy(header.data(), header.source);
  }

  boost::container::small_vector<std::byte, 512> bytes_;
};

/// The detached tasks whose events have not been fulfilled. An event is known only once libgomp has made its
/// task, and either the creator or the task itself may be first to see it.
class Events {
 public:
  static Events& get() {
    static Events& events = *new Events;  // A thread may still fulfil one while the process exits.
    return events;
  }

  /// Throws `std::bad_alloc`.
  void add(std::uintptr_t event, Task& task) {
    const hosting::MutexLock lock(mutex_);
    if (!std::exchange(task.has_listed_event, true)) tasks_[event] = &task;
  }
  Ref<Task> take(std::uintptr_t event) {
    const hosting::MutexLock lock(mutex_);
    auto node = tasks_.extract(event);
    return node ? std::move(node.mapped()) : nullptr;
  }

 private:
  hosting::Mutex mutex_;
  std::unordered_map<std::uintptr_t, Ref<Task>> tasks_ DEBRIEF_GUARDED_BY(mutex_);
};

UnstartedTasks* list_for(const Task& task) {
  UnstartedTasks* const list = task.batch->scope->unstarted.get();
  return list != nullptr && list->may_cancel ? list : nullptr;
}

void run_body(Header& header, const Ref<Task>& task) {
  if (header.forwarded_bytes != 0) std::memcpy(header.data(), header.words.data(), header.forwarded_bytes);
  Thread* const thread = task ? Thread::get() : nullptr;
  if (thread == nullptr) return header.body(header.data());
  if (header.is_detached) thread->session().attempt([&] { Events::get().add(header.words[0], *task); });
  thread->enter_task(task);
  header.body(header.data());
  thread->end_task(*task, header.is_detached);
}

void run_task(void* data) {
  Header& header = *static_cast<Header*>(data);
  UnstartedTasks* const list = list_for(*header.task);
  const Ref<Task> task(header.task, list != nullptr);
  if (list != nullptr) list->remove(*task);
  run_body(header, task);
}

// libgomp makes all of a taskloop's tasks in one call, so we learn of each only as it starts.
void run_part_of_taskloop(void* data) {
  Header& header = *static_cast<Header*>(data);
  Thread* const thread = Thread::get();
  run_body(header, thread != nullptr ? thread->create_like(*header.task, header.task->origin) : nullptr);
}

const Site* site_of(Thread& thread, Body body, Construct construct) {
  return thread.site({reinterpret_cast<const void*>(body), nullptr, construct, CodeRole::BODY});
}

}  // namespace

// The array begins with the number of addresses and of those that are written. If the first is zero, the
// numbers are of all, the written, the mutually exclusive and the read; the rest are then `depobj`s, each an
// address and a type. libgomp runs mutually exclusive tasks in the order of their creation.
Dependences read_dependences(void* const* depend, Session& session) {
  constexpr std::uintptr_t depobj_in = 1;
  constexpr std::uintptr_t depobj_inoutset = 5;
  const auto number = [depend](std::size_t index) { return reinterpret_cast<std::uintptr_t>(depend[index]); };
  const bool is_short = number(0) != 0;
  const std::size_t count = number(is_short ? 0 : 1);
  Dependences dependences;
  if (count == 0 || !session.attempt([&] { dependences.reserve(count); })) return dependences;
  const std::size_t written = is_short ? number(1) : number(2) + number(3);
  const std::size_t plain = is_short ? count : written + number(4);
  void* const* const entries = depend + (is_short ? 2 : 5);
  for (std::size_t i = 0; i < plain; ++i)
    dependences.push_back({entries[i], i < written ? Dependence::OUT : Dependence::IN});
  for (std::size_t i = plain; i < count; ++i) {
    void* const* const object = static_cast<void* const*>(entries[i]);
    const auto type = reinterpret_cast<std::uintptr_t>(object[1]);
    dependences.push_back({object[0], type == depobj_in         ? Dependence::IN
                                      : type == depobj_inoutset ? Dependence::SET
                                                                : Dependence::OUT});
  }
  return dependences;
}

void observe_task(Thread& thread, Frame& frame, const TaskCall& call,
                  FunctionRef<void(const TaskCode&)> real) {
  Session& session = thread.session();
  const Site* const site = site_of(thread, call.code.body, Construct::TASK);
  std::optional<WrappedData> data;
  if (site == nullptr || !session.attempt([&] { data.emplace(call.code, run_task); })) return real(call.code);
  const Ref<Task> task = thread.create_task(frame, *site);
  UnstartedTasks* const list = task ? list_for(*task) : nullptr;
  if (!task || (list != nullptr && !session.attempt([&] { list->add(task); }))) return real(call.code);
  task->is_undeferred |= !call.if_clause;
  task->is_final |= (call.flags & is_final_flag) != 0;
  const bool is_undeferred = task->is_undeferred;
  const bool is_detached = (call.flags & detach_flag) != 0;
  data->header->task = list != nullptr ? task.get() : Ref<Task>(task).detach();
  data->header->is_detached = is_detached;
  data->header->forwarded_bytes = is_detached && call.code.size != 0 ? sizeof(void*) : 0;
  if ((call.flags & (depend_flag | detach_flag)) == 0) return real(data->wrapped);

  if ((call.flags & depend_flag) != 0) {
    Dependences dependences = read_dependences(call.depend, session);
    thread.add_dependences(frame, task, dependences);
  }
  // Before it runs such a task at once, libgomp waits for its predecessors; and afterwards, for its event.
  thread.begin_wait(frame, false);
  real(data->wrapped);
  if (is_detached)
    session.attempt([&] { Events::get().add(*static_cast<const std::uintptr_t*>(call.detach), *task); });
  thread.end_wait(frame, only(is_undeferred ? task.get() : nullptr));
}

void observe_taskloop(Thread& thread, Frame& frame, const TaskCode& code, unsigned flags,
                      FunctionRef<void(const TaskCode&)> real) {
  Session& session = thread.session();
  const bool has_group = (flags & nogroup_flag) == 0;
  const Site* const site = site_of(thread, code.body, Construct::TASKLOOP);
  std::optional<WrappedData> data;
  if (site == nullptr || !session.attempt([&] { data.emplace(code, run_part_of_taskloop); }))
    return real(code);
  if (has_group) thread.begin_group(frame);
  Ref<Task> pattern = thread.create_pattern(frame, *site);
  // Outside a team there is no list, and the tasks have all run when the call returns.
  if (UnstartedTasks* list = pattern && !has_group ? pattern->batch->scope->unstarted.get() : nullptr) {
    if (!session.attempt([&] { list->add(pattern); })) pattern.reset();
  }
  if (pattern) {
    pattern->is_undeferred |= (flags & if_flag) == 0;
    pattern->is_final |= (flags & is_final_flag) != 0;
    data->header->task = pattern.get();
    data->header->forwarded_bytes = 2 * sizeof(long);
    if ((flags & reduction_flag) != 0)
      std::memcpy(data->header->words.data(), code.data, sizeof data->header->words);
  }
  if (has_group) thread.begin_wait(frame);
  real(pattern ? data->wrapped : code);
  if (has_group) thread.end_group(frame);
}

void observe_fulfill(std::uintptr_t event) {
  Ref<Task> task;
  hosting::if_memory_allows([&] { task = Events::get().take(event); });
  if (Thread* thread = task ? Thread::get() : nullptr) thread->fulfill(*task);
}

}  // namespace debrief::openmp

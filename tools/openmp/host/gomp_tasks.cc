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

/// What the parts of a taskloop share.
struct Taskloop : boost::intrusive_ref_counter<Taskloop> {
  Ref<Task> pattern;
  LoopBounds bounds{};
  std::atomic<std::uint64_t> iterations_left{0};  // Those of the parts that have not started.
  Ref<Taskloop> self;  // Keeps it until the last part has started, if the call does not wait.
  Ref<Task> latest_part;
};

/// It precedes the task's own data.
struct Header {
  /// libgomp uses the first words of a task's data: for the event of a detached task, and for a taskloop's
  /// bounds and reductions. They are copied between here and there.
  std::array<std::uintptr_t, 3> words;
  std::size_t forwarded_bytes;  // Of those, the ones that libgomp writes.
  Task* task;  // With a reference, unless it is listed as unstarted. Null for a part of a taskloop.
  Body body;
  void (*copy)(void*, void*);
  void* source;  // For `copy`.
  std::size_t offset;
  bool is_detached;
  Taskloop* loop = nullptr;

  std::byte* data() { return reinterpret_cast<std::byte*>(this) + offset; }
};

void copy_data(void* to, void* from) {
  Header& header = *::new (to) Header(*static_cast<const Header*>(from));
  if (header.is_detached) std::memcpy(header.source, header.words.data(), sizeof(void*));
  header.copy(header.data(), header.source);
}

/// The code with `body` in place of its own, and its data behind a header in `frame`. Its data is null if
/// there is no memory.
[[gnu::noinline]] TaskCode wrap(const TaskCode& code, Body body, Frame& frame, Session& session) {
  const auto alignment = std::max(static_cast<std::size_t>(code.alignment), alignof(Header));
  const std::size_t offset = (sizeof(Header) + alignment - 1) / alignment * alignment;
  const auto size = static_cast<std::size_t>(code.size);
  // Data with no copy function is plain bytes. libgomp runs an undeferred task in this very block.
  const std::size_t own_size = offset + (code.copy == nullptr ? size : 0);
  std::size_t space = std::max(own_size + alignment, frame.child_data.size());
  if (!session.attempt([&] { frame.child_data.resize(space); })) return {};
  void* start = frame.child_data.data();
  auto* header = ::new (std::align(alignment, own_size, start, space))
      Header{{}, 0, nullptr, code.body, code.copy, code.data, offset, false};
  if (code.copy == nullptr && size != 0) std::memcpy(header->data(), code.data, size);
  return {body, header, code.copy != nullptr ? copy_data : nullptr, static_cast<long>(offset + size),
          static_cast<long>(alignment)};
}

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

UnstartedTasks* list_for(const Task& task) { return task.batch->scope->unstarted.get(); }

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
[[gnu::noinline]] Ref<Task> create_part(const Header& header) {
  Taskloop& loop = *header.loop;
  Thread* const thread = Thread::get();
  Ref<Task> part = thread != nullptr ? thread->create_like(*loop.pattern, loop.pattern->origin) : nullptr;
  if (part && part->is_undeferred) {  // Then they all run on this thread, in order.
    if (loop.latest_part) part->predecessors.all.push_back(loop.latest_part);
    loop.latest_part = part;
  }
  const std::uint64_t iterations = loop.bounds.iterations_between(header.words[0], header.words[1]);
  if (loop.iterations_left.fetch_sub(iterations) == iterations) Ref<Taskloop>().swap(loop.self);
  return part;
}

void run_part_of_taskloop(void* data) {
  Header& header = *static_cast<Header*>(data);
  run_body(header, create_part(header));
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

namespace {

/// Null if the task is not observed.
[[gnu::noinline]] Ref<Task> create_task(Thread& thread, Frame& frame, const TaskCall& call, Header& header) {
  Session& session = thread.session();
  const Site* const site = thread.site(call.code.body, Construct::TASK);
  Ref<Task> task = site != nullptr ? thread.create_task(frame, *site) : nullptr;
  UnstartedTasks* const list = task ? list_for(*task) : nullptr;
  if (!task || (list != nullptr && !session.attempt([&] { list->add(task); }))) return nullptr;
  task->is_undeferred |= !call.if_clause;
  task->is_final |= (call.flags & is_final_flag) != 0;
  header.task = list != nullptr ? task.get() : Ref<Task>(task).detach();
  header.is_detached = (call.flags & detach_flag) != 0;
  header.forwarded_bytes = header.is_detached && call.code.size != 0 ? sizeof(void*) : 0;
  if ((call.flags & depend_flag) != 0) {
    Dependences dependences = read_dependences(call.depend, session);
    thread.add_dependences(frame, task, dependences);
  }
  return task;
}

[[gnu::noinline]] Ref<Taskloop> create_taskloop(Thread& thread, Frame& frame, const TaskloopCall& call,
                                                Header& header) {
  const Site* const site = thread.site(call.code.body, Construct::TASKLOOP);
  Ref<Taskloop> loop;
  if (site == nullptr || !thread.session().attempt([&] { loop = make_ref<Taskloop>(); })) return nullptr;
  loop->pattern = thread.create_pattern(frame, *site);
  if (!loop->pattern) return nullptr;
  loop->pattern->is_undeferred |= (call.flags & if_flag) == 0;
  loop->pattern->is_final |= (call.flags & is_final_flag) != 0;
  loop->bounds = call.bounds;
  loop->iterations_left = call.bounds.iterations_between(call.bounds.start, call.bounds.end);
  if ((call.flags & nogroup_flag) != 0) loop->self = loop;  // It is lost if the loop is cancelled.
  header.loop = loop.get();
  header.forwarded_bytes = 2 * sizeof(long);
  if ((call.flags & reduction_flag) != 0)
    std::memcpy(header.words.data(), call.code.data, sizeof header.words);
  return loop;
}

}  // namespace

void observe_task(Thread& thread, Frame& frame, const TaskCall& call,
                  FunctionRef<void(const TaskCode&)> real) {
  const TaskCode wrapped = wrap(call.code, run_task, frame, thread.session());
  const Ref<Task> task = wrapped.data != nullptr
                             ? create_task(thread, frame, call, *static_cast<Header*>(wrapped.data))
                             : nullptr;
  if (!task) return real(call.code);
  if ((call.flags & (depend_flag | detach_flag)) == 0) return real(wrapped);

  // Before it runs such a task at once, libgomp waits for its predecessors; and afterwards, for its event.
  thread.begin_wait(frame, false);
  real(wrapped);
  if ((call.flags & detach_flag) != 0)
    thread.session().attempt(
        [&] { Events::get().add(*static_cast<const std::uintptr_t*>(call.detach), *task); });
  thread.end_wait(frame, only(task->is_undeferred ? task.get() : nullptr));
}

void observe_taskloop(Thread& thread, Frame& frame, const TaskloopCall& call,
                      FunctionRef<void(const TaskCode&)> real) {
  const TaskCode wrapped = wrap(call.code, run_part_of_taskloop, frame, thread.session());
  if (wrapped.data == nullptr) return real(call.code);
  const bool has_group = (call.flags & nogroup_flag) == 0;
  if (has_group) thread.begin_group(frame);
  const Ref<Taskloop> loop = create_taskloop(thread, frame, call, *static_cast<Header*>(wrapped.data));
  if (has_group) thread.begin_wait(frame);
  real(loop ? wrapped : call.code);
  if (has_group) thread.end_group(frame);
}

void observe_fulfill(std::uintptr_t event) {
  Ref<Task> task;
  hosting::if_memory_allows([&] { task = Events::get().take(event); });
  if (Thread* thread = task ? Thread::get() : nullptr) thread->fulfill(*task);
}

}  // namespace debrief::openmp

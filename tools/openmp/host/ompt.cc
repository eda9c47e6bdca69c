// A region's word holds a reference to its `Team`, or null if it is not observed. An explicit task's holds a
// reference to its `Task`, or `&hidden_task`.
//
// The words of implicit tasks stay null, and so does that of the stand-in for a `taskwait depend`. LLVM's
// runtime keeps both in one place, and aborts if it needs that place and finds it in use.
#include "host/ompt.h"

#include "host/callers.h"
#include "host/ompt_abi.h"
#include "host/thread.h"
#include "host/unseen.h"

namespace debrief::openmp {
namespace {

using ompt::Data;
using ompt::Endpoint;

constinit Module ompt_runtime;
constinit char hidden_task = 0;
/// So many of the innermost regions that the thread is in are not observed.
constinit thread_local unsigned hidden_regions = 0;

Task* task_of(const Data* data) {
  return data != nullptr && data->pointer != &hidden_task ? static_cast<Task*>(data->pointer) : nullptr;
}

bool is_frame_of(const Frame* frame, const Data* data) {
  if (frame == nullptr || data == nullptr || hidden_regions != 0) return false;
  return data->pointer == nullptr ? frame->team || frame->task->is_outside() : frame->task == data->pointer;
}

/// The frame of the task that the runtime says is current, or null.
///
/// When an untied task ends just after it has moved, the runtime may report the end on the thread that it
/// left. The thread that ran it learns of that only here.
Frame* frame_of(const Data* data) {
  Thread* const thread = Thread::find();
  if (thread == nullptr) return nullptr;
  std::size_t above = 0;
  for (; !is_frame_of(thread->top(above), data); ++above) {
    const Frame* const frame = thread->top(above);
    if (frame == nullptr || !frame->task->is_untied || frame->state == Frame::WAITING) return nullptr;
  }
  for (; above != 0; --above) thread->leave_task(true);
  return thread->top();
}

/// Like `frame_of`, if that task is running.
Frame* running_frame_of(const Data* data) {
  if (hidden_regions != 0) return nullptr;
  if (data != nullptr && data->pointer == nullptr && Thread::get() != nullptr) Thread::find()->running();
  return frame_of(data) != nullptr ? Thread::find()->running() : nullptr;
}

/// `body` is what the hooks saw, or null. For some constructs the runtime gives a `code` of its own.
const Site* site_of(Construct construct, Body body, const void* code) {
  if (body != nullptr) return Thread::find()->site(body, construct);
  if (code == nullptr || ompt_runtime.contains(code)) code = caller_of(ompt_runtime);
  return Thread::find()->site({code, nullptr, construct, CodeRole::CALL});
}

void on_parallel_begin(Data* parent, const void* /*frame*/, Data* region, unsigned /*threads*/,
                       unsigned flags, const void* code) {
  const Body body = debrief_openmp_take_body();
  region->pointer = nullptr;
  if (hidden_regions != 0) return;
  Thread* const thread = Thread::get();
  if (thread == nullptr || !thread->session().admits_region()) return;
  Frame* const frame = running_frame_of(parent);
  if (frame == nullptr) return;
  // In each team of a league, the runtime begins a region of its own around the construct's body.
  const bool is_in_league = frame->team && frame->team->is_league;
  const Site* const site = is_in_league ? frame->team->site : site_of(Construct::PARALLEL, body, code);
  Ref<Team> team = site != nullptr ? thread->begin_region(*frame, *site, nullptr) : nullptr;
  if (team) team->is_league = (flags & ompt::region_is_league) != 0;
  region->pointer = team.detach();
}

void on_parallel_end(Data* region, Data* /*parent*/, unsigned /*flags*/, const void* /*code*/) {
  const Ref<Team> team(static_cast<Team*>(std::exchange(region->pointer, nullptr)), false);
  if (Thread* thread = Thread::find(); thread != nullptr && team) thread->end_region(*team);
}

void on_implicit_task(Endpoint endpoint, Data* region, Data* /*task*/, unsigned threads, unsigned /*index*/,
                      unsigned flags) {
  // A thread's initial task has no frame until it needs one, unless the thread leads a team of a league.
  if ((flags & ompt::task_is_initial) != 0) {
    const Frame* const top =
        Thread::find() != nullptr && hidden_regions == 0 ? Thread::find()->top() : nullptr;
    const bool is_of_league = endpoint == Endpoint::BEGIN
                                  ? region != nullptr && region->pointer != nullptr
                                  : top != nullptr && top->team && top->team->is_league;
    if (!is_of_league) return;
  }
  if (endpoint == Endpoint::BEGIN) {
    Thread* const thread =
        hidden_regions == 0 && region != nullptr && region->pointer != nullptr ? Thread::get() : nullptr;
    if (Frame* frame =
            thread != nullptr ? thread->enter_team(*static_cast<Team*>(region->pointer)) : nullptr) {
      frame->task->is_in_team_of_one = threads == 1;
    } else {
      ++hidden_regions;
    }
  } else if (hidden_regions != 0) {
    --hidden_regions;
  } else if (const Data implicit{}; Frame* frame = frame_of(&implicit)) {
    if (frame->team) Thread::find()->leave_team(*frame);
  }
}

/// The runtime has tasks of its own that create the parts of a large taskloop, and names the task that met
/// the loop as their parent. Returns false unless the thread is running such a task.
bool create_for_splitter(const Data* parent, Data& data) {
  Thread* const thread = Thread::find();
  Frame* const frame = thread != nullptr && hidden_regions == 0 ? thread->top() : nullptr;
  if (frame == nullptr || frame->state != Frame::RUNNING || !frame->task->is_taskloop ||
      is_frame_of(frame, parent))
    return false;
  const Task& splitter = *frame->task;
  if (const Site* site = thread->site({nullptr, splitter.site, Construct::SPLITTER, CodeRole::BODY}))
    frame->stretch.disown(*site);
  if (Ref<Task> part = thread->create_like(splitter, {splitter.operation, Clock::now()})) {
    part->is_taskloop = true;
    data.pointer = part.detach();
  }
  return true;
}

Ref<Task> create(Thread& thread, Frame& parent, Body body, const void* code) {
  const Site* const site =
      parent.taskloop != nullptr ? parent.taskloop : site_of(Construct::TASK, body, code);
  Ref<Task> task = site != nullptr ? thread.create_task(parent, *site) : nullptr;
  if (task) task->is_taskloop = parent.taskloop != nullptr;
  return task;
}

void on_task_create(Data* parent, const void* /*frame*/, Data* data, unsigned flags, int /*has_dependences*/,
                    const void* code) {
  Body body = debrief_openmp_take_body();
  const bool is_stand_in = (flags & ompt::task_is_taskwait) != 0;
  if (!is_stand_in) data->pointer = &hidden_task;
  if (!is_stand_in && body == nullptr && create_for_splitter(parent, *data)) return;
  Frame* const frame = running_frame_of(parent);
  if (frame == nullptr) return;
  Thread& thread = *Thread::find();
  if (is_stand_in) {
    frame->awaited.emplace();
    frame->awaiting_body = body;  // Of an undeferred task, whose dependences the stand-in holds.
    return thread.begin_wait(*frame);
  }
  if (const Body earlier = std::exchange(frame->awaiting_body, nullptr); body == nullptr) body = earlier;
  if ((flags & ompt::task_is_target) != 0) note_unseen(Unseen::TARGET);
  Ref<Task> task = create(thread, *frame, body, code);
  if (!task) return;
  // In a team of one the runtime calls every task undeferred, though more threads could have run it.
  task->is_undeferred |= (flags & ompt::task_is_undeferred) != 0 && !task->is_in_team_of_one;
  task->is_final |= (flags & ompt::task_is_final) != 0;
  task->is_untied = (flags & ompt::task_is_untied) != 0;
  data->pointer = task.detach();
}

Dependence translate(ompt::Dependence given) {
  switch (given.type) {
    case ompt::Dependence::IN:
      return {given.address, Dependence::IN};
    case ompt::Dependence::MUTEXINOUTSET:
      return {given.address, Dependence::MUTEX};
    case ompt::Dependence::INOUTSET:
      return {given.address, Dependence::SET};
    case ompt::Dependence::OUT_ALL_MEMORY:
    case ompt::Dependence::INOUT_ALL_MEMORY:
      return {nullptr, Dependence::OUT};
    default:
      return {given.address, Dependence::OUT};
  }
}

void on_dependences(Data* data, const ompt::Dependence* given, int count) {
  Thread* const thread = Thread::find();
  Frame* const parent = thread != nullptr ? thread->top() : nullptr;
  if (parent == nullptr || hidden_regions != 0 || count <= 0) return;
  if (given->type == ompt::Dependence::SOURCE || given->type == ompt::Dependence::SINK)
    return note_unseen(Unseen::DOACROSS);
  Dependences dependences;
  const bool is_read = thread->session().attempt([&] {
    for (const ompt::Dependence each : std::span(given, static_cast<std::size_t>(count)))
      dependences.push_back(translate(each));
  });
  if (!is_read) return;
  if (data->pointer == nullptr && parent->awaited) {
    parent->awaited = thread->awaited_by(*parent, dependences);
  } else if (Task* task = task_of(data)) {
    thread->add_dependences(*parent, task, dependences);
  }
}

void release(Data& data) {
  const Ref<Task> last(static_cast<Task*>(std::exchange(data.pointer, &hidden_task)), false);
}

void on_switch(Data* prior, Data* next) {
  if (const Frame* frame = frame_of(prior);
      frame != nullptr && frame->task->is_untied && frame->state == Frame::RUNNING) {
    Thread& thread = *Thread::find();
    if (next->pointer == prior->pointer || is_frame_of(thread.top(1), next)) return thread.leave_task(false);
  }
  Task* const task = task_of(next);
  if (task == nullptr || task->is_on_a_thread) return;
  if (Thread* thread = Thread::get()) thread->enter_task(task);
}

void on_task_schedule(Data* prior, ompt::Status status, Data* next) {
  using enum ompt::Status;
  if (status == SWITCH || status == YIELD) return on_switch(prior, next);
  if (status == TASKWAIT_COMPLETE) {
    Thread* const thread = Thread::find();
    Frame* const frame = thread != nullptr ? thread->top() : nullptr;
    if (frame != nullptr && frame->awaited && hidden_regions == 0)
      thread->end_wait(*frame, *std::exchange(frame->awaited, std::nullopt));
    return;
  }
  Task* const task = task_of(prior);
  Thread* const thread = task != nullptr ? Thread::get() : nullptr;
  if (thread == nullptr) return;
  // In a cancelled taskgroup every status is `CANCEL`, and a fulfilment shows only by having no next task.
  if (status == EARLY_FULFILL || status == LATE_FULFILL || (status == CANCEL && next == nullptr)) {
    thread->fulfill(*task);
    if (status != EARLY_FULFILL && task->has_ended) release(*prior);
    return;
  }
  frame_of(prior);
  thread->end_task(*task, status == DETACH);
  if (status != DETACH) release(*prior);
}

void on_barrier(Endpoint endpoint, const Data* region, const Data* task, const void* code) {
  if (endpoint == Endpoint::BEGIN) {
    if (Frame* frame = running_frame_of(task); frame != nullptr && frame->team)
      Thread::find()->arrive_at_barrier(*frame);
    return;
  }
  // The end of a region's last barrier names no region, and may come long after that has ended.
  if (Frame* frame = frame_of(task);
      frame != nullptr && frame->state == Frame::AT_BARRIER && region != nullptr)
    Thread::find()->leave_barrier(*frame, ompt_runtime.contains(code) ? nullptr : code);
}

void on_sync_region(ompt::Sync kind, Endpoint endpoint, Data* region, Data* task, const void* code) {
  if (kind == ompt::Sync::REDUCTION) return;
  if (kind != ompt::Sync::TASKWAIT && kind != ompt::Sync::TASKGROUP)
    return on_barrier(endpoint, region, task, code);
  Frame* const frame = endpoint == Endpoint::BEGIN ? running_frame_of(task) : frame_of(task);
  if (frame == nullptr) return;
  Thread& thread = *Thread::find();
  if (endpoint == Endpoint::BEGIN)
    return kind == ompt::Sync::TASKWAIT ? thread.begin_wait(*frame) : thread.begin_group(*frame);
  if (frame->state != Frame::WAITING) return;
  return kind == ompt::Sync::TASKWAIT ? thread.end_wait_for_children(*frame) : thread.end_group(*frame);
}

void on_sync_region_wait(ompt::Sync kind, Endpoint endpoint, Data* /*region*/, Data* task,
                         const void* /*code*/) {
  if (kind != ompt::Sync::TASKGROUP || endpoint != Endpoint::BEGIN) return;
  if (Frame* frame = running_frame_of(task)) Thread::find()->begin_wait(*frame);
}

void on_work(ompt::Work kind, Endpoint endpoint, Data* /*region*/, Data* task, std::uint64_t /*count*/,
             const void* code) {
  if (kind != ompt::Work::TASKLOOP) return;
  const Body body = debrief_openmp_take_body();
  Frame* const frame = running_frame_of(task);
  if (frame == nullptr) return;
  frame->taskloop = endpoint == Endpoint::BEGIN ? site_of(Construct::TASKLOOP, body, code) : nullptr;
}

void on_mutex_acquire(int /*kind*/, unsigned /*hint*/, unsigned /*implementation*/, std::uint64_t /*lock*/,
                      const void* /*code*/) {
  if (Thread* thread = Thread::find()) thread->lock_asked_at = Clock::now();
}

void on_mutex_acquired(int /*kind*/, std::uint64_t /*lock*/, const void* code) {
  if (Thread* thread = Thread::find(); thread != nullptr && thread->lock_asked_at != INVALID_TIMESTAMP)
    thread->note_lock(std::exchange(thread->lock_asked_at, INVALID_TIMESTAMP), code);
}

int initialize(ompt::Lookup lookup, int /*device*/, Data* /*data*/) {
  using enum ompt::Callback;
  const auto set_callback =
      reinterpret_cast<int (*)(ompt::Callback, ompt::Function)>(lookup("ompt_set_callback"));
  if (set_callback == nullptr) return 0;
  ompt_runtime = module_at(reinterpret_cast<const void*>(lookup));
  const auto set = [&](ompt::Callback which, auto* function) {
    set_callback(which, reinterpret_cast<ompt::Function>(function));
  };
  set(PARALLEL_BEGIN, on_parallel_begin);
  set(PARALLEL_END, on_parallel_end);
  set(IMPLICIT_TASK, on_implicit_task);
  set(TASK_CREATE, on_task_create);
  set(DEPENDENCES, on_dependences);
  set(TASK_SCHEDULE, on_task_schedule);
  set(SYNC_REGION, on_sync_region);
  set(SYNC_REGION_WAIT, on_sync_region_wait);
  set(WORK, on_work);
  set(MUTEX_ACQUIRE, on_mutex_acquire);
  set(MUTEX_ACQUIRED, on_mutex_acquired);
  return 1;
}

}  // namespace

// The recording closes itself at exit, which `finalize` does not always hear of.
void* ompt_tool() {
  static constinit ompt::Tool tool{initialize, [](Data* /*data*/) {}, {}};
  return &tool;
}

}  // namespace debrief::openmp

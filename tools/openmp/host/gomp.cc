// The front end for libgomp, whose calls the hooks pass through here.
#include "host/gomp_tasks.h"
#include "host/ompt.h"
#include "host/unseen.h"

namespace debrief::openmp {
namespace {

/// The calling thread, and its running frame. The frame is null if the calling code is not observed.
struct Caller {
  Thread* const thread = Thread::get();
  Frame* const frame = thread != nullptr ? thread->running() : nullptr;
};

[[gnu::noinline]] Milestones awaited_by(Thread& thread, Frame& frame, void** depend) {
  return thread.awaited_by(frame, read_dependences(depend, thread.session()));
}

class GompObserver final : public Observer {
 public:
  void* start_tool() override { return ompt_tool(); }

  Team* begin_region(Body body, bool may_cancel) override {
    const auto [thread, frame] = Caller();
    if (frame == nullptr || !thread->session().admits_region()) return nullptr;
    const Site* const site = thread->site(body, Construct::PARALLEL);
    std::shared_ptr<UnstartedTasks> unstarted;
    if (site == nullptr || !thread->session().attempt([&] {
          if (may_cancel) unstarted = std::make_shared<UnstartedTasks>();
        }))
      return nullptr;
    return thread->begin_region(*frame, *site, std::move(unstarted)).detach();
  }

  void run_share(Team& team, Body body, void* data) override {
    Thread* const thread = Thread::get();
    Frame* const frame = thread != nullptr ? thread->enter_team(team) : nullptr;
    body(data);
    if (frame != nullptr) thread->leave_team(*frame);
  }

  void end_region(Team& team) override {
    const Ref<Team> last(&team, false);
    if (Thread* thread = Thread::find()) thread->end_region(team);  // A forked child has none.
  }

  void barrier(const void* caller, FunctionRef<bool()> real) override {
    const auto [thread, frame] = Caller();
    if (frame == nullptr || !frame->team) return static_cast<void>(real());
    thread->arrive_at_barrier(*frame);
    if (!real()) return thread->stay_in_phase(*frame);
    thread->leave_barrier(*frame, own_module_.contains(caller) ? nullptr : caller);
  }

  void task(const TaskCall& call, FunctionRef<void(const TaskCode&)> real) override {
    const auto [thread, frame] = Caller();
    if (frame == nullptr) return real(call.code);
    observe_task(*thread, *frame, call, real);
  }

  void taskloop(const TaskloopCall& call, FunctionRef<void(const TaskCode&)> real) override {
    const auto [thread, frame] = Caller();
    if (frame == nullptr) return real(call.code);
    observe_taskloop(*thread, *frame, call, real);
  }

  void taskwait(void** depend, FunctionRef<void()> real) override {
    const auto [thread, frame] = Caller();
    if (frame == nullptr) return real();
    const Milestones awaited = depend != nullptr ? awaited_by(*thread, *frame, depend) : Milestones();
    thread->begin_wait(*frame);
    real();
    if (depend == nullptr) return thread->end_wait_for_children(*frame);
    thread->end_wait(*frame, awaited);
  }

  void begin_taskgroup() override {
    if (const auto [thread, frame] = Caller(); frame != nullptr) thread->begin_group(*frame);
  }

  void end_taskgroup(FunctionRef<void()> real) override {
    const auto [thread, frame] = Caller();
    if (frame == nullptr) return real();
    thread->begin_wait(*frame);
    real();
    thread->end_group(*frame);
  }

  void fulfill(std::uintptr_t event) override { observe_fulfill(event); }

  void lock(const void* caller, FunctionRef<void()> real) override {
    Thread* const thread = Thread::find();
    if (thread == nullptr) return real();
    const Timestamp since = Clock::now();
    real();
    thread->note_lock(since, caller);
  }

  void note(Unseen what) override { note_unseen(what); }

 private:
  // A body that ends with a barrier may jump to it, and so seem to have been called from here.
  const Module own_module_ = module_at(reinterpret_cast<const void*>(&ompt_tool));
};

}  // namespace
}  // namespace debrief::openmp

debrief::openmp::Observer* debrief_openmp_observer(std::int64_t start_time) {
  static debrief::openmp::GompObserver observer;
  debrief::openmp::Session::set_start_of_process(start_time);
  return &observer;
}

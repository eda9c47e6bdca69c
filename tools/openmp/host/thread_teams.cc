// A thread's part in parallel regions.
#include "host/thread.h"

namespace debrief::openmp {

Ref<Team> Thread::begin_region(Frame& frame, const Site& site, std::shared_ptr<UnstartedTasks> unstarted) {
  const Task& parent = *frame.task;
  Ref<Team> team;
  const bool is_made = session_.attempt([&] {
    take_lane(parent.is_recorded);  // Before the other threads do, so that this one has the first.
    team = make_ref<Team>();
  });
  if (!is_made) return nullptr;
  if (!parent.is_recorded)
    session_.host.add_note(
        "a parallel region inside a task or a wrapped callable is recorded as part of that operation");
  team->site = &site;
  team->request_scope = parent.own_family ? parent.own_family->request_scope : parent.request_scope;
  team->unstarted = std::move(unstarted);
  team->is_recorded = parent.is_recorded;
  begin_wait(frame);
  team->origin = {parent.operation, frame.paused_at};
  if (parent.is_outside() && parent.is_recorded) team->outside_thread = session_.host.number_of_this_thread();
  return team;
}

void Thread::end_region(Team& team) {
  if (team.unstarted) sweep(*team.unstarted);
  Frame* const frame = top();
  if (frame == nullptr || frame->state != Frame::WAITING) return;
  end_wait(*frame, only(team.last_phase().get()));
}

void Thread::prepare_share(Frame& frame, Task& task, const Site& site, const Origin& origin) {
  const bool is_in_recording = task.is_recorded && session_.host.is_recording();
  task.site = &site;
  task.operation = linker_.new_id();
  frame.pauses = 0;
  // Regions can be open across a barrier, so a share has a probe even if sampling passes it over.
  frame.stretch.prepare({&site, task.operation, origin, is_in_recording && session_.host.selects(site.name),
                         nullptr, frame.team->site},
                        is_in_recording);
}

Frame* Thread::enter_team(Team& team) {
  Frame* frame = nullptr;
  Ref<Task> task;
  const bool is_ready = session_.attempt([&] {
    take_lane(team.is_recorded);
    frame = &next_frame();
    task = make_ref<Task>();
    task->is_recorded = team.is_recorded;
    task->request_scope = team.request_scope;
    task->batch = team.phase(0, linker_);
    frame->team = &team;
    frame->phase = 0;
    prepare_share(*frame, *task, *team.site, team.origin);
  });
  if (!is_ready) {
    if (frame != nullptr) frame->team.reset();
    return nullptr;
  }
  if (Frame* below = top()) below->has_hosted = true;
  if (team.outside_thread != 0) {
    session_.host.link({.kind = EventLink::THREAD_LAUNCH,
                        .event = task->operation,
                        .time = team.origin.create_time,
                        .thread = team.outside_thread});
  }
  push(*frame, std::move(task));
  frame->stretch.start(lane_, Clock::now());
  return frame;
}

void Thread::end_share(Frame& frame, Timestamp time) {
  Task& task = *frame.task;
  frame.state = Frame::AT_BARRIER;
  frame.paused_at = time;
  frame.stretch.settle(time, Stretch::RECORDER);
  if (task.own_family) task.own_family->hand_over(linker_for(task));
  task.batch->add_input(task.operation, linker_for(task));
  task.batch->reach(time);
}

void Thread::arrive_at_barrier(Frame& frame) { end_share(frame, frame.stretch.stop_for_barrier()); }

void Thread::leave_team(Frame& frame) {
  if (top() != &frame) return;
  if (frame.state == Frame::RUNNING) end_share(frame, frame.stretch.stop());
  frame.stretch.end_regions();
  pop();
}

// If it fails, the frame stays at the barrier, and the rest of the thread's part goes unobserved.
void Thread::continue_share(Frame& frame, const Site& site, const Conjunction& dependencies) {
  Task& task = *frame.task;
  frame.state = Frame::AT_BARRIER;
  if (!session_.attempt([&] {
        prepare_share(frame, task, site, {task.operation, frame.paused_at, dependencies});
      }))
    return;
  frame.state = Frame::RUNNING;
  frame.stretch.start(lane_, Clock::now());
}

void Thread::leave_barrier(Frame& frame, const void* barrier) {
  Task& task = *frame.task;
  const Ref<Join> passed = task.batch;
  const Site* const region = frame.team->site;
  const Site* const next =
      barrier != nullptr ? site({barrier, region, Construct::AFTER_BARRIER, CodeRole::CALL}) : region;
  const bool has_passed = session_.attempt([&] {
    task.batch = frame.team->phase(++frame.phase, linker_);
    if (task.own_family) task.own_family->pass_barrier(task.batch, linker_for(task));
  });
  if (has_passed && next != nullptr) continue_share(frame, *next, only(passed.get()));
}

void Thread::stay_in_phase(Frame& frame) { continue_share(frame, *frame.task->site, {}); }

}  // namespace debrief::openmp

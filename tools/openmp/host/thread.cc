// A thread's stack of frames, and its waits. thread_teams.cc and thread_tasks.cc have the rest of the class.
#include "host/thread.h"

#include <pthread.h>

namespace debrief::openmp {

Thread* Thread::adopt() {
  // The destructor of a thread-local variable would run at `exit` too, while the runtime can still call.
  static const pthread_key_t key = [] {
    pthread_key_t made = 0;
    pthread_key_create(&made, [](void* /*value*/) {
      Thread* const thread = std::exchange(own_, nullptr);
      const Frame* const frame = thread != nullptr ? thread->top() : nullptr;
      // The recording lists a task that the thread is still in as unfinished, and reads its frame for that.
      if (frame == nullptr || frame->task->is_outside()) delete thread;
    });
    pthread_atfork(nullptr, nullptr, [] { own_ = nullptr; });
    return made;
  }();
  hosting::if_memory_allows([] { own_ = new Thread(Session::get()); });
  pthread_setspecific(key, own_);
  return own_;
}

Thread::~Thread() {
  if (lane_.exists()) session_.give_back(lane_);
}

const Site* Thread::site(const Sites::Key& key) {
  const Site* found = nullptr;
  session_.attempt([&] { found = &session_.sites.find(key, sites_); });
  return found;
}

Frame& Thread::next_frame() {
  if (depth_ == frames_.size()) frames_.push_back(std::make_unique<Frame>(session_));
  return *frames_[depth_];
}

void Thread::push(Frame& frame, Ref<Task> task) {
  frame.task = std::move(task);
  frame.state = Frame::RUNNING;
  frame.taskloop = nullptr;
  ++depth_;
}

void Thread::pop() {
  Frame& frame = *frames_[--depth_];
  const Ref<Task> task = std::move(frame.task);
  frame.team.reset();
  Frame* const below = top();
  if (below == nullptr || below->state != Frame::HOSTING) return;
  end_wait(*below, only(task->is_undeferred ? task.get() : nullptr));
}

Frame* Thread::running() {
  if (depth_ == 0) {
    session_.attempt([this] {
      Frame& frame = next_frame();
      auto outside = make_ref<Task>();
      outside->batch = make_ref<Join>(linker_.new_id(), nullptr, nullptr);
      push(frame, std::move(outside));
    });
  }
  Frame* const frame = top();
  if (frame == nullptr || frame->state != Frame::RUNNING) return nullptr;
  if (frame->task->is_outside()) {
    // Inside an operation of another host, such as a wrapped callable, the time is that operation's.
    frame->task->is_recorded = hosting::BodyProbe::current() == nullptr;
  } else if (!frame->stretch.is_innermost()) {
    session_.lose_dependencies(
        "OpenMP constructs inside a wrapped callable are recorded as part of that callable");
    return nullptr;
  }
  return frame;
}

void Thread::take_lane(bool binds) {
  if (!lane_.exists()) lane_ = session_.take_lane();
  if (binds && !std::exchange(is_bound_, true)) hosting::bind_thread_to_lane(lane_);
}

Linker& Thread::linker_for(const Task& task) {
  linker_.is_on = task.is_recorded;
  return linker_;
}

void Thread::pause(Frame& frame, Timestamp now, bool is_blocking) {
  frame.paused_at = now;
  frame.has_hosted = false;
  if (!frame.task->is_outside()) frame.stretch.pause(now, is_blocking);
}

[[gnu::noinline]] void Thread::end_wait(Frame& frame, const Conjunction& awaited) {
  constexpr std::size_t most_pauses_in_share = 4096;
  const Task& task = *frame.task;
  const Timestamp since = frame.paused_at;
  const Timestamp now = std::max(Clock::now(), since);
  const bool was_held_up = frame.has_hosted || awaited.time > since;
  frame.state = Frame::RUNNING;
  if (task.is_recorded && awaited.id.exists()) {
    const EventLink wait{.kind = EventLink::WAIT,
                         .after = awaited.id,
                         .task = task.operation,
                         .time = was_held_up ? now : since,
                         .since = since};
    if (task.is_outside()) {
      session_.host.link_from_thread(wait);
    } else {
      session_.host.link(wait);
    }
  }
  if (task.is_outside()) return;
  frame.stretch.resume(now);
  hosting::BodyProbe* const probe = frame.stretch.probe();
  if (probe == nullptr || !was_held_up) return;
  if (awaited.id.exists()) {
    probe->add_wait({since, std::clamp(awaited.time, since, now), now, awaited.id});
  } else {
    probe->add_nested(since, now);
  }
  // An operation lists only so many pauses, and a share can have one for each task of the program.
  if (frame.team && ++frame.pauses == most_pauses_in_share) {
    frame.paused_at = frame.stretch.stop_for_barrier();
    frame.stretch.settle(frame.paused_at, Stretch::RECORDER);
    continue_share(frame, *task.site, {});
  }
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): only the frame's thread may call it.
void Thread::begin_wait(Frame& frame, bool is_blocking) {
  pause(frame, Clock::now(), is_blocking);
  frame.state = Frame::WAITING;
}

void Thread::end_wait(Frame& frame, const Milestones& awaited) {
  end_wait(frame, conjoin(awaited, linker_for(*frame.task)));
}

void Thread::end_wait_for_children(Frame& frame) {
  Conjunction children;
  if (Family* family = frame.task->own_family.get())
    session_.attempt([&] { children = family->end_batches(linker_for(*frame.task)); });
  end_wait(frame, children);
}

Milestones Thread::awaited_by(Frame& frame, const Dependences& dependences) {
  Milestones awaited;
  session_.attempt([&] { awaited = frame.task->family().dependences().take_awaited(dependences); });
  return awaited;
}

void Thread::begin_group(Frame& frame) {
  Task& task = *frame.task;
  const bool is_seen = (!task.own_family || task.own_family->unseen_groups == 0) &&
                       session_.attempt([&] { task.family().begin_group(linker_for(task)); });
  if (!is_seen && task.own_family) ++task.own_family->unseen_groups;
}

void Thread::end_group(Frame& frame) {
  Family* const family = frame.task->own_family.get();
  if (family == nullptr) return end_wait(frame, Conjunction());
  if (family->unseen_groups != 0) {
    --family->unseen_groups;
    return end_wait(frame, Conjunction());
  }
  if (const auto& unstarted = family->scope().unstarted) sweep(*unstarted);
  const Ref<Join> group = family->end_group(linker_for(*frame.task));
  end_wait(frame, only(group && group->has_inputs() ? group.get() : nullptr));
}

void Thread::note_lock(Timestamp since, const void* caller) {
  constexpr Duration longest_uncontended{150};
  const Duration waited(Clock::now() - since);
  Frame* const frame = top();
  if (waited <= longest_uncontended || frame == nullptr || frame->state != Frame::RUNNING ||
      frame->task->is_outside())
    return;
  hosting::BodyProbe* const probe = frame->stretch.probe();
  if (probe == nullptr) return;
  probe->add_lock_wait(waited);
  if (const Site* lock = site({caller, nullptr, Construct::LOCK, CodeRole::CALL}))
    probe->add_number(lock->name, std::chrono::duration<double>(waited).count());
}

}  // namespace debrief::openmp

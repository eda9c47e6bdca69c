// A thread's part in the lives of explicit tasks.
//
// The callers of these functions stay on the stack while a task runs, once for each level of a recursion. So
// they are not inlined, which keeps their variables out of those frames.
#include <fmt/format.h>

#include "host/thread.h"

namespace debrief::openmp {

void* Task::operator new(std::size_t size) {
  Thread* const thread = Thread::find();
  return thread != nullptr ? thread->spare_tasks.allocate() : ::operator new(size);
}

void Task::operator delete(void* block) {
  if (Thread* thread = Thread::find()) return thread->spare_tasks.deallocate(block);
  ::operator delete(block);
}

[[gnu::noinline]] void Thread::launch(Task& task) {
  for (const auto* scope = &task.request_scope; *scope; scope = &(*scope)->outer)
    task.subscriptions.push_back(*scope);
  standing_.select(task.site->name, task.subscriptions);
  std::size_t room = limits::requests_per_set - 1;
  for (auto each = task.subscriptions.begin(); each != task.subscriptions.end();) {
    const Subscription& subscription = **each;
    const std::size_t count = subscription.requests.request_count();
    session_.count(&Ledger::requested, count + subscription.empty_requests.request_count());
    CountingSink sink(session_, subscription);
    if (!subscription.empty_requests.empty())
      ProfilingMeasurementCollection(sink).import_requests(subscription.empty_requests);
    if (count > room) {
      for (const ProfilingRequest& request : subscription.requests) sink.drop(request);
      each = task.subscriptions.erase(each);
    } else {
      room -= count;
      ++each;
    }
  }
  task.operation = linker_.new_id();
  task.is_selected = task.is_recorded && session_.host.selects(task.site->name);
  if (task.is_selected && !task.origin.creator.exists())
    session_.host.link_from_thread(
        {.kind = EventLink::THREAD_LAUNCH, .event = task.operation, .time = task.origin.create_time});
}

[[gnu::noinline]] Ref<Task> Thread::create_pattern(Frame& parent, const Site& site) {
  Ref<Task> task;
  const bool is_made = session_.attempt([&] {
    Task& creator = *parent.task;
    Family& family = creator.family();
    task = make_ref<Task>();
    task->site = &site;
    task->batch = family.batch(linker_);
    task->request_scope = family.request_scope;
    task->is_recorded = creator.is_recorded;
    task->is_final = creator.is_final;
    task->is_undeferred = creator.is_final || creator.is_outside();
    task->is_in_team_of_one = creator.is_in_team_of_one;
    task->origin = {creator.operation, Clock::now()};
  });
  return is_made ? task : nullptr;
}

[[gnu::noinline]] Ref<Task> Thread::create_task(Frame& parent, const Site& site) {
  Ref<Task> task = create_pattern(parent, site);
  return task && session_.attempt([&] { launch(*task); }) ? task : nullptr;
}

[[gnu::noinline]] Ref<Task> Thread::create_like(const Task& pattern, const Origin& origin) {
  Ref<Task> task;
  const bool is_made = session_.attempt([&] {
    task = make_ref<Task>();
    task->site = pattern.site;
    task->batch = pattern.batch;
    task->request_scope = pattern.request_scope;
    task->is_recorded = pattern.is_recorded;
    task->is_final = pattern.is_final;
    task->is_undeferred = pattern.is_undeferred;
    task->is_in_team_of_one = pattern.is_in_team_of_one;
    task->origin = origin;
    launch(*task);
  });
  return is_made ? task : nullptr;
}

void Thread::add_dependences(Frame& parent, const Ref<Task>& task, Dependences& dependences) {
  session_.attempt([&] {
    DependenceTable& table = parent.task->family().dependences();
    const bool had_forgotten = table.has_forgotten();
    table.add(task, dependences, task->predecessors, linker_for(*task));
    if (had_forgotten || !table.has_forgotten()) return;
    session_.host.add_note(
        fmt::format("the children of one task depend on over {} addresses, so edges to those that had long "
                    "been complete may be missing, and the span too short",
                    DependenceTable::most_addresses));
  });
}

[[gnu::noinline]] void Thread::enter_task(const Ref<Task>& task) {
  if (!std::exchange(task->has_been_entered, true)) {
    task->origin.dependencies = conjoin(task->predecessors.all, linker_for(*task));
    task->predecessors.all.clear();
  }
  Frame* frame = nullptr;
  const bool is_ready = session_.attempt([&] {
    take_lane(task->is_recorded);
    frame = &next_frame();
    if (task->left_at == INVALID_TIMESTAMP)
      return frame->stretch.prepare(
          {task->site, task->operation, task->origin, task->is_selected, &task->subscriptions}, false);
    const Site& resumed =
        session_.sites.find({nullptr, task->site, Construct::RESUMED, CodeRole::BODY}, sites_);
    const Origin origin{std::exchange(task->operation, linker_.new_id()), task->left_at};
    frame->stretch.prepare({&resumed, task->operation, origin,
                            task->is_recorded && session_.host.selects(resumed.name), nullptr},
                           false);
  });
  task->is_lost = !is_ready;
  if (!is_ready) return;
  task->is_on_a_thread = true;
  const Timestamp now = Clock::now();
  if (Frame* below = top()) {
    if (below->state == Frame::RUNNING && (below->task->is_outside() || below->stretch.is_innermost())) {
      pause(*below, now, false);
      below->state = Frame::HOSTING;
    }
    below->has_hosted = true;
  }
  push(*frame, task);
  frame->stretch.start(lane_, now);
}

// Clang's untied tasks leave once before any of their code, which is no stretch to record.
void Thread::leave_task(bool has_ended) {
  Frame& frame = *top();
  Task& task = *frame.task;
  const Timestamp now = frame.stretch.stop();
  frame.state = Frame::ENDING;
  if (has_ended) {
    frame.stretch.settle(task.is_reached() ? std::clamp(task.time(), frame.stretch.start_time(), now) : now,
                         Stretch::ALL);
  } else if (!std::exchange(task.has_left_before, true)) {
    frame.stretch.settle(now, Stretch::NOBODY);
  } else {
    frame.stretch.settle(now, Stretch::RECORDER);
    if (std::exchange(task.left_at, now) == INVALID_TIMESTAMP) {
      task.first_operation = task.operation;
      task.first_start = frame.stretch.start_time();
    }
  }
  if (!has_ended) task.is_on_a_thread = false;
  pop();
}

[[gnu::noinline]] void Thread::end_task(Task& task, bool is_detached) {
  Frame* const frame = top();
  const bool is_on_top = frame != nullptr && frame->task == &task;
  const Timestamp now = is_on_top ? frame->stretch.stop() : Clock::now();
  if (is_on_top) {
    frame->state = Frame::ENDING;
    frame->stretch.settle(now, Stretch::ALL);
  }
  if (task.is_lost) {
    drop_requests(task);
  } else if (task.left_at != INVALID_TIMESTAMP || !task.is_on_a_thread) {
    settle_unmeasured(task, now);
  }
  complete(task, now, is_detached);
  if (is_on_top) pop();
}

/// For a task that was discarded, or that the recording has in several stretches.
[[gnu::noinline]] void Thread::settle_unmeasured(Task& task, Timestamp now) {
  const bool has_run = task.left_at != INVALID_TIMESTAMP;
  if (has_run && task.subscriptions.empty()) return;
  if (!task.has_been_entered) task.origin.dependencies = conjoin(task.predecessors.all, linker_for(task));
  task.predecessors.all.clear();
  Stretch whole(session_);
  const Stretch::Facts facts{task.site, has_run ? task.first_operation : task.operation, task.origin,
                             task.is_selected && !has_run, &task.subscriptions};
  if (!session_.attempt([&] { whole.prepare(facts, false); })) return drop_requests(task);
  whole.settle_unmeasured(task.first_start, now);
}

void Thread::drop_requests(const Task& task) {
  for (const auto& subscription : task.subscriptions) {
    for (const ProfilingRequest& request : subscription->requests)
      CountingSink(session_, *subscription).drop(request);
  }
}

namespace {

void reach_with_scopes(Task& task, Timestamp time) {
  task.reach(time);
  task.batch->reach(time);
  task.batch->scope->reach(time);
}

}  // namespace

void Thread::complete(Task& task, Timestamp time, bool is_detached) {
  Linker& linker = linker_for(task);
  if (task.own_family) task.own_family->hand_over(linker);
  task.own_family.reset();
  const EventId fulfilment = is_detached ? fulfilment_of(task) : task.fulfilment.load();
  if (fulfilment.exists()) linker.link(fulfilment, task.operation);
  task.set_id(fulfilment.exists() ? fulfilment : task.operation);
  task.batch->add_input(task.id(), linker);
  for (const Ref<Milestone>& turn : task.predecessors.turns) {
    turn->set_id(task.id());
    turn->reach(time);
  }
  task.has_ended = true;
  reach_with_scopes(task, time);
}

EventId Thread::fulfilment_of(Task& task) {
  EventId known;
  const EventId fresh = linker_.new_id();
  return task.fulfilment.compare_exchange_strong(known, fresh) ? fresh : known;
}

void Thread::fulfill(Task& task) {
  const Frame* const frame = running();
  const EventLink trigger{.kind = EventLink::TRIGGER,
                          .event = fulfilment_of(task),
                          .task = frame != nullptr ? frame->task->operation : EventId(),
                          .time = Clock::now()};
  if (task.is_recorded && trigger.task.exists()) session_.host.link(trigger);
  if (task.is_recorded && !trigger.task.exists()) session_.host.link_from_thread(trigger);
  task.set_id(trigger.event);
  reach_with_scopes(task, trigger.time);
}

// A discarded task keeps nothing waiting, so its scope is not reached any later for it.
void Thread::sweep(UnstartedTasks& unstarted) {
  for (const auto& [address, task] : unstarted.take_all()) {
    settle_unmeasured(*task, Clock::now());
    task->set_id(task->operation);
    task->batch->add_input(task->operation, linker_for(*task));
  }
}

}  // namespace debrief::openmp

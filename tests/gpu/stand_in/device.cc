// The order of work on streams, and the one thread that does the work of all devices.
#include "device.h"

#include <utility>

namespace stand_in {
namespace {

/// Also ends the markers that were waiting only for this work.
void end_work(const WorkPtr& first) {
  for (std::vector<WorkPtr> ended{first}; !ended.empty();) {
    const WorkPtr work = std::move(ended.back());
    ended.pop_back();
    work->has_ended = true;
    work->step = nullptr;
    if (work->times) work->times->is_complete = true;
    for (const WorkPtr& follower : std::exchange(work->followers, {})) {
      follower->time = std::max(follower->time, work->time);
      if (--follower->unmet == 0) (follower->step ? driver().ready : ended).push_back(follower);
    }
  }
  driver().work_has_ended.notify_all();
}

/// Returns whether the work has ended. After a fault, the rest of a context's work is abandoned.
bool advance(Lock& lock, const WorkPtr& work) {
  Nanoseconds end = std::max(now(), work->time + 1);
  if (work->context->sticky_error == CUDA_SUCCESS) {
    const Nanoseconds start = work->time;
    lock.unlock();
    const Progress progress = work->step(start, end);
    lock.lock();
    if (progress == Progress::RUNNING) return false;
    if (progress == Progress::FAULTED) {
      work->context->sticky_error = CUDA_ERROR_LAUNCH_FAILED;
    } else if (work->times) {
      work->times->start = start;
      work->times->end = end;
    }
  }
  work->time = end;
  end_work(work);
  return true;
}

/// The last work of each of the context's streams.
std::vector<WorkPtr> last_work(CUcontext context) {
  std::erase_if(driver().orphans, [](const WorkPtr& work) { return work->has_ended; });
  std::vector<WorkPtr> all = driver().orphans;
  for (const auto& [handle, stream] : driver().streams) all.push_back(stream.last);
  std::erase_if(all, [&](const WorkPtr& work) { return !work || work->context != context; });
  return all;
}

void order(const WorkPtr& earlier, const WorkPtr& later) {
  if (!earlier) return;
  earlier->is_observed = true;
  if (earlier->has_ended) return;
  earlier->followers.push_back(later);
  ++later->unmet;
}

}  // namespace

Driver& driver() {
  static Driver& state = *new Driver();
  return state;
}

void run_devices() {
  Lock lock(driver().mutex);
  for (std::vector<WorkPtr> running;;) {
    const auto has_news = [] { return !driver().ready.empty(); };
    if (running.empty()) driver().work_is_ready.wait(lock, has_news);
    driver().work_is_ready.wait_for(lock, std::chrono::microseconds(50), has_news);
    for (WorkPtr& work : std::exchange(driver().ready, {})) running.push_back(std::move(work));
    std::erase_if(running, [&](const WorkPtr& work) { return advance(lock, work); });
  }
}

WorkPtr enqueue(Stream& stream, Step step, std::shared_ptr<Times> times, const WorkPtr& also_after) {
  auto work = std::make_shared<Work>();
  work->step = std::move(step);
  work->context = stream.context;
  work->is_blocking = stream.is_blocking;
  work->times = std::move(times);
  work->time = now();
  // A driver may hold an event back and send it with the next command. Doing so keeps a host thread that is
  // preempted between the two from adding to the time that events give for a kernel.
  if (work->step && stream.last && stream.last->has_ended && !stream.last->is_observed)
    stream.last->time = work->time;
  order(stream.last, work);
  order(also_after, work);
  const Stream& legacy = driver().streams.at(stream.context->legacy_stream);
  if (&stream == &legacy) {
    for (const WorkPtr& other : last_work(stream.context)) {
      if (other->is_blocking) order(other, work);
    }
  } else if (stream.is_blocking) {
    order(legacy.last, work);
  }
  stream.last = work;
  if (work->unmet != 0) return work;
  if (work->step) {
    driver().ready.push_back(work);
    driver().work_is_ready.notify_one();
  } else {
    work->has_ended = true;
  }
  return work;
}

WorkPtr submit(Lock& lock, CUstream handle, Command command) {
  const Stream& stream = stream_of(handle);
  check_implicit_dependency(stream);
  if (stream.capture) {
    require(!stream.capture->is_invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    stream.capture->commands.push_back(std::move(command));
    return nullptr;
  }
  auto times = std::make_shared<Times>();
  if (tracer() != nullptr && command.activity.kind != CUPTI_ACTIVITY_KIND_INVALID) {
    command.activity.device = stream.context->device;
    command.activity.context = stream.context->id;
    command.activity.stream = stream.id;
    command.activity.correlation = TracedCall::correlation();
    lock.unlock();
    tracer()->on_launch(command.activity, times);
    lock.lock();
  }
  try {
    return enqueue(stream_of(handle), std::move(command.step), times);
  } catch (const Refusal&) {  // A fault came while the lock was released.
    times->is_complete = true;
    throw;
  }
}

void wait_for(Lock& lock, const WorkPtr& work) {
  if (!work) return;
  work->is_observed = true;
  driver().work_has_ended.wait(lock, [&] { return work->has_ended; });
}

void wait_for_all(Lock& lock, CUcontext context) {
  for (const WorkPtr& work : last_work(context)) wait_for(lock, work);
}

}  // namespace stand_in

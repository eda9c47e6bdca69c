#include "operations/late_answers.h"

#include <debrief/profiling/shortfalls.h>

#include <algorithm>

#include "events/propagation.h"
#include "operations/operation.h"
#include "operations/thread_state.h"
#include "scheduler/post_function.h"

namespace debrief::detail {

void LateAnswers::expect(OperationRun& run) {
  const MutexLock lock(mutex_);
  if_memory_allows([&] {
    mutex_.assume_held();
    run.owed_to.reserve(run.collection.requests()->request_count());
    for (const ProfilingRequest& request : *run.collection.requests()) {
      if (!wants_device_times(request) || request.is_for_recorder()) continue;
      Owed& owed = owed_[request.callback().id];
      if (owed.waiter != nullptr) continue;  // The callback is already going out of scope.
      ++owed.runs;
      run.owed_to.push_back(request.callback());
    }
  });
}

bool LateAnswers::subscribe(CallbackId callback, Waiter& waiter) {
  const MutexLock lock(mutex_);
  const auto found = owed_.find(callback.id);
  if (found != owed_.end()) found->second.waiter = &waiter;
  return found != owed_.end();
}

void LateAnswers::answer(OperationRun& run, ThreadState& thread) {
  run.operation->answer_late(run, thread);
  Propagation propagation(thread, {});
  for (const CallbackId callback : run.owed_to) {
    const MutexLock lock(mutex_);
    const auto found = owed_.find(callback.id);
    if (--found->second.runs != 0) continue;
    if (found->second.waiter != nullptr) propagation.tell_later(*found->second.waiter, false);
    owed_.erase(found);
  }
  propagation.run();
}

void LateAnswers::add(Runs& runs, ThreadState& thread) {
  {
    const MutexLock lock(mutex_);
    if (!is_serving_) {
      is_serving_ = if_memory_allows([&] {
        post_function(thread.scheduler.processors.service_worker(), thread,
                      [this](ThreadState& service) { serve(service); });
      });
    }
    if (is_serving_) return arrived_.splice(arrived_.end(), runs);
  }
  for (OperationRun& run : runs) answer(run, thread);
}

void LateAnswers::serve(ThreadState& service) {
  using namespace std::chrono_literals;
  Runs waiting;
  for (Timestamp last_arrival = 0;;) {
    {
      const MutexLock lock(mutex_);
      if (!arrived_.empty()) last_arrival = Clock::now();
      waiting.splice(waiting.end(), arrived_);
      is_serving_ = !waiting.empty();
      if (!is_serving_) return;
    }
    waiting.front().late_times->request_all();
    const auto answer_if = [&](auto&& is_due) {
      waiting.remove_if([&](OperationRun& run) {
        if (!is_due(run)) return false;
        answer(run, service);
        return true;
      });
    };
    answer_if([](OperationRun& run) { return run.late_times->have_arrived(); });
    std::size_t left = waiting.size();
    if (left > limits::late_gpu_responses)
      answer_if([&](OperationRun& /*oldest*/) { return left-- > limits::late_gpu_responses; });
    // The pause lets many short operations share one request to the driver.
    pause_worker(std::clamp<Duration>(Duration(Clock::now() - last_arrival) / 16, 200us, 2ms),
                 WaitMode::UNCANCELLABLE);
  }
}

}  // namespace debrief::detail

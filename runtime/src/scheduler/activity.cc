#include "scheduler/activity.h"

namespace debrief::detail {

bool Activity::await(const std::function<bool()>& condition, Deadline deadline) {
  MutexLock lock(mutex_);
  conditions_.push_back(&condition);
  ++watcher_count_;
  const bool holds = wait_until(changed_, lock, deadline, std::cref(condition));
  --watcher_count_;
  std::erase(conditions_, &condition);
  return holds;
}

void Activity::announce() {
  // A read-modify-write and not a load: either this thread sees the waiter's count, or the waiter sees what
  // this thread has done.
  if (watcher_count_.fetch_add(0) == 0) return;
  const MutexLock lock(mutex_);
  // Evaluating the conditions here avoids waking a thread that would only go back to sleep.
  if (std::ranges::any_of(conditions_, [](const auto* condition) { return (*condition)(); }))
    changed_.notify_all();
}

bool Backoff::pause() {
  constexpr int spin_rounds = 32;
  // Several for each round, since every check by the caller takes a cache line from the thread that writes
  // it.
  constexpr int relaxations_per_round = 4;
  constexpr Timestamp yield_time = 100'000;

  if (IdlePoller* idle_poller = activity_.idle_poller.load(std::memory_order_acquire)) idle_poller->poll();
  if (spins_ < spin_rounds && !activity_.is_oversubscribed()) {
    ++spins_;
    for (int i = 0; i < relaxations_per_round; ++i) cpu_relax();
    return true;
  }
  // Bounded by time, since on a loaded machine one yield can last a whole time slice.
  const Timestamp now = Clock::now();
  if (sleep_time_ == INVALID_TIMESTAMP) {
    sleep_time_ = now + yield_time;
    activity_.hint();
  }
  if (now >= sleep_time_) return false;
  std::this_thread::yield();
  return true;
}

}  // namespace debrief::detail

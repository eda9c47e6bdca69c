#include "base/blocked_threads.h"
#include <unistd.h>
#include <utility>

namespace debrief::detail {

BlockedThreads::Wait::Wait(BlockedThreads& list, std::string what, EventId event, bool has_deadline)
    : list_(list), info_{gettid(), std::move(what), event, has_deadline} {
  const MutexLock lock(list_.mutex_);
  list_.waits_.push_back(*this);
  ++list_.changes_;
}

BlockedThreads::Wait::~Wait() {
  const MutexLock lock(list_.mutex_);
  list_.waits_.erase(list_.waits_.iterator_to(*this));
  ++list_.changes_;
}

std::vector<BlockedThreads::WaitInfo> BlockedThreads::waits() const {
  const MutexLock lock(mutex_);
  std::vector<WaitInfo> infos;
  for (const Wait& wait : waits_) infos.push_back(wait.info_);
  return infos;
}

std::vector<BlockedThreads::WaitInfo> BlockedThreads::report_waits() {
  const MutexLock lock(mutex_);
  std::vector<WaitInfo> before;
  for (Wait& wait : waits_) {
    before.push_back(wait.info_);
    wait.info_.is_reported = true;
  }
  return before;
}

void BlockedThreads::note_deadlock(const std::string& cause) {
  const MutexLock lock(mutex_);
  // The watchdog notes the same cause again before each remedy. Keep the events noted so far, since a remedy
  // on another node may just have ended a wait here.
  if (std::exchange(deadlock_, cause) != cause) deadlocked_events_.clear();
  for (const Wait& wait : waits_) deadlocked_events_.insert(wait.info_.event);
}

std::string BlockedThreads::deadlock_behind(EventId event) const {
  const MutexLock lock(mutex_);
  return deadlocked_events_.contains(event) ? deadlock_ : std::string();
}

}  // namespace debrief::detail

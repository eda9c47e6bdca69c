#include "cluster/awaiting_registration.h"

#include "operations/thread_state.h"

namespace debrief::detail {

void AwaitingRegistration::hold(std::string_view name, std::function<bool()> is_ready,
                                std::function<void(ThreadState&)> release) {
  // Count before testing `is_ready`. Then either the `review` that follows a concurrent registration sees the
  // count, or the test below sees the registration.
  ++count_;
  {
    const MutexLock lock(mutex_);
    waiting_.push_back(
        {names_.emplace(name), std::move(is_ready), std::move(release), deadline_after(patience_)});
    if (!waiting_.back().is_ready()) return;
  }
  review();
}

bool AwaitingRegistration::holds(std::string_view name) {
  if (is_empty()) return false;
  const MutexLock lock(mutex_);
  return names_.contains(name);
}

void AwaitingRegistration::review(bool gives_up) {
  if (is_empty()) return;
  {
    const MutexLock lock(mutex_);
    // Test the newest first. In the other order, a registration during the scan could release an item and
    // leave an earlier one of the same name behind.
    std::list<Item> found;
    for (auto end = waiting_.end(); end != waiting_.begin();) {
      const auto item = std::prev(end);
      if (gives_up || has_passed(item->deadline) || item->is_ready()) {
        found.splice(found.begin(), waiting_, item);
      } else {
        end = item;
      }
    }
    const bool is_first = due_.empty() && !found.empty();
    due_.splice(due_.end(), found);
    if (!is_first) return;
  }
  const Caller caller(threads_);
  for (MutexLock lock(mutex_); !due_.empty(); --count_) {
    const Item& item = due_.front();
    lock.unlock();
    item.release(caller.thread());
    lock.lock();
    names_.erase(item.name);
    due_.pop_front();
  }
}

}  // namespace debrief::detail

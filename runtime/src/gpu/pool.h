#pragma once

#include <debrief/profiling/mutex.h>

#include <vector>

namespace debrief::detail {

/// Keeps a driver's idle queues for reuse, since making one is slow. `Owner` is a smart pointer. Thread-safe.
template <class Owner>
class Pool {
 public:
  /// Returns null if there is no spare.
  Owner take() {
    const MutexLock lock(mutex_);
    if (spares_.empty()) return {};
    Owner spare = std::move(spares_.back());
    spares_.pop_back();
    return spare;
  }

  void give(Owner spare) {
    const MutexLock lock(mutex_);
    spares_.push_back(std::move(spare));
  }

 private:
  Mutex mutex_;
  std::vector<Owner> spares_ DEBRIEF_GUARDED_BY(mutex_);
};

}  // namespace debrief::detail

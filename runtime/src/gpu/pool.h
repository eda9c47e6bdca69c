#pragma once

#include <mutex>
#include <vector>

namespace debrief::detail {

/// Keeps a driver's queues for the next operation, since making one is slow. Thread-safe.
template <class Owner>
class Pool {
 public:
  /// Empty if there is no spare.
  Owner take() {
    const std::lock_guard lock(mutex_);
    if (spares_.empty()) return {};
    Owner spare = std::move(spares_.back());
    spares_.pop_back();
    return spare;
  }

  void give(Owner spare) {
    const std::lock_guard lock(mutex_);
    spares_.push_back(std::move(spare));
  }

 private:
  std::mutex mutex_;
  std::vector<Owner> spares_;
};

}  // namespace debrief::detail

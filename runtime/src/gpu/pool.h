#pragma once

#include <debrief/profiling/mutex.h>
#include <debrief/profiling/shortfalls.h>

#include <atomic>
#include <vector>

namespace debrief::detail {

/// Keeps a driver's idle queues or events for reuse, since making one is slow. `Owner` is a smart pointer.
/// Thread-safe.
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
    if_memory_allows([&] {
      mutex_.assume_held();
      spares_.push_back(std::move(spare));
    });
  }

  void clear() {
    const MutexLock lock(mutex_);
    spares_.clear();
  }

 private:
  Mutex mutex_;
  std::vector<Owner> spares_ DEBRIEF_GUARDED_BY(mutex_);
};

/// Has the use of one of a pool's objects, and returns it at the end. Thread-safe.
template <class Owner>
class Borrowed {
 public:
  /// Calls `create` if the pool has no spare.
  Borrowed(Pool<Owner>& pool, const auto& create) : pool_(pool), owner_(pool.take()) {
    if (!owner_) owner_ = create();
  }
  Borrowed(const Borrowed&) = delete;
  Borrowed& operator=(const Borrowed&) = delete;
  ~Borrowed() {
    if (!has_failed_) pool_.give(std::move(owner_));
  }

  auto get() const { return owner_.get(); }
  /// Keeps the object from being used again.
  void mark_failed() { has_failed_ = true; }

 private:
  Pool<Owner>& pool_;
  Owner owner_;
  std::atomic<bool> has_failed_{false};
};

}  // namespace debrief::detail

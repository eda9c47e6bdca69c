/// @file
/// A mutex whose use clang checks with -Wthread-safety. The standard library's is not annotated.
///
///     Mutex mutex_;
///     int count_ DEBRIEF_GUARDED_BY(mutex_) = 0;
///     void add() { const MutexLock lock(mutex_); ++count_; }
#pragma once

#include <mutex>

#ifdef __clang__
#define DEBRIEF_DETAIL_THREAD_SAFETY(...) __attribute__((__VA_ARGS__))
#else
#define DEBRIEF_DETAIL_THREAD_SAFETY(...)
#endif

/// The member may be used only while `mutex` is held.
#define DEBRIEF_GUARDED_BY(mutex) DEBRIEF_DETAIL_THREAD_SAFETY(guarded_by(mutex))
/// The caller holds these mutexes.
#define DEBRIEF_REQUIRES(...) DEBRIEF_DETAIL_THREAD_SAFETY(requires_capability(__VA_ARGS__))
/// For a function whose locking the compiler cannot follow. Say why beside it.
#define DEBRIEF_UNCHECKED_LOCKING DEBRIEF_DETAIL_THREAD_SAFETY(no_thread_safety_analysis)

#pragma GCC visibility push(default)

namespace debrief::detail {

class DEBRIEF_DETAIL_THREAD_SAFETY(capability("mutex")) Mutex : public std::mutex {
 public:
  /// Tells the compiler what it cannot see, as in a lambda that is called under the lock. It checks nothing.
  void assume_held() const DEBRIEF_DETAIL_THREAD_SAFETY(assert_capability(this)) {}
};

/// Holds a `Mutex` for a scope. A `std::condition_variable` can wait on it.
class DEBRIEF_DETAIL_THREAD_SAFETY(scoped_lockable) MutexLock : public std::unique_lock<std::mutex> {
 public:
  explicit MutexLock(Mutex& mutex) DEBRIEF_DETAIL_THREAD_SAFETY(acquire_capability(mutex))
      : unique_lock(mutex) {}
  MutexLock(const MutexLock&) = delete;
  MutexLock& operator=(const MutexLock&) = delete;
  ~MutexLock() DEBRIEF_DETAIL_THREAD_SAFETY(release_capability()) = default;

  void lock() DEBRIEF_DETAIL_THREAD_SAFETY(acquire_capability()) { unique_lock::lock(); }
  void unlock() DEBRIEF_DETAIL_THREAD_SAFETY(release_capability()) { unique_lock::unlock(); }
};

}  // namespace debrief::detail

namespace debrief::hosting {
using detail::Mutex;
using detail::MutexLock;
}  // namespace debrief::hosting

#pragma GCC visibility pop

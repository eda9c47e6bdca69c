// A mutex whose use clang checks with -Wthread-safety. The profiling library has the like, but this library
// must not depend on that one.
#pragma once

#include <mutex>

#ifdef __clang__
#define DEBRIEF_THREAD_SAFETY(...) __attribute__((__VA_ARGS__))
#else
#define DEBRIEF_THREAD_SAFETY(...)
#endif

/// The member may be used only while `mutex` is held.
#define DEBRIEF_GUARDED_BY(mutex) DEBRIEF_THREAD_SAFETY(guarded_by(mutex))
/// The caller holds `mutex`.
#define DEBRIEF_REQUIRES(mutex) DEBRIEF_THREAD_SAFETY(requires_capability(mutex))

namespace debrief::transport {

class DEBRIEF_THREAD_SAFETY(capability("mutex")) Mutex : public std::mutex {
 public:
  bool try_lock() DEBRIEF_THREAD_SAFETY(try_acquire_capability(true)) { return mutex::try_lock(); }
};

/// Holds a `Mutex` for a scope. A `std::condition_variable` can wait on it.
class DEBRIEF_THREAD_SAFETY(scoped_lockable) MutexLock : public std::unique_lock<std::mutex> {
 public:
  explicit MutexLock(Mutex& mutex) DEBRIEF_THREAD_SAFETY(acquire_capability(mutex)) : unique_lock(mutex) {}
  MutexLock(Mutex& mutex, std::adopt_lock_t adopt) DEBRIEF_REQUIRES(mutex) : unique_lock(mutex, adopt) {}
  MutexLock(const MutexLock&) = delete;
  MutexLock& operator=(const MutexLock&) = delete;
  ~MutexLock() DEBRIEF_THREAD_SAFETY(release_capability()) = default;
};

}  // namespace debrief::transport

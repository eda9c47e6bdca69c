// Cache-line sizes, the usable CPU count, and primitives for spinning and prefetching.
#pragma once

#include <debrief/profiling/mutex.h>

#include <atomic>
#include <cstddef>
#include <thread>

namespace debrief::detail {

inline constexpr std::size_t cache_line = 64;
/// How far apart to keep data that different threads write. CPUs fetch cache lines in pairs.
inline constexpr std::size_t no_false_sharing = 2 * cache_line;

/// How many CPUs the process may really use, given its affinity mask and its control groups' quotas.
int usable_cpus();

/// Tells the CPU that the thread is in a spin loop.
inline void cpu_relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

/// Prefetches the cache lines of `bytes` bytes at `address`, ready to be written. The address need not be
/// mapped.
inline void prefetch_for_writing(const void* address, std::size_t bytes) {
  for (std::size_t offset = 0; offset < bytes; offset += cache_line) {
#if defined(__x86_64__)
    // The builtin emits this only with a compiler flag, although every x86-64 processor accepts it.
    asm volatile("prefetchw (%0,%1)" : : "r"(address), "r"(offset));
#else
    __builtin_prefetch(static_cast<const char*>(address) + offset, 1);
#endif
  }
}

/// Retries `attempt` until it returns true. Meant for locks that are held for a few instructions. It starts
/// to yield after some failures, in case the holder has been preempted.
template <class Attempt>
void spin_until(Attempt&& attempt) {
  for (int failures = 0; !attempt(); ++failures) {
    if (failures < 64) {
      cpu_relax();
    } else {
      std::this_thread::yield();
    }
  }
}

/// A mutex for sections so short that sleeping would cost more than waiting.
class DEBRIEF_DETAIL_THREAD_SAFETY(capability("mutex")) SpinLock {
 public:
  void lock() DEBRIEF_DETAIL_THREAD_SAFETY(acquire_capability()) {
    spin_until([this] {
      return !held_.load(std::memory_order_relaxed) && !held_.exchange(true, std::memory_order_acquire);
    });
  }
  void unlock() DEBRIEF_DETAIL_THREAD_SAFETY(release_capability()) {
    held_.store(false, std::memory_order_release);
  }

 private:
  std::atomic<bool> held_{false};
};

/// Holds a `SpinLock` for a scope. Unlike `std::lock_guard`, it is visible to clang's lock analysis.
class DEBRIEF_DETAIL_THREAD_SAFETY(scoped_lockable) SpinLockGuard {
 public:
  explicit SpinLockGuard(SpinLock& lock) DEBRIEF_DETAIL_THREAD_SAFETY(acquire_capability(lock))
      : lock_(lock) {
    lock_.lock();
  }
  SpinLockGuard(const SpinLockGuard&) = delete;
  SpinLockGuard& operator=(const SpinLockGuard&) = delete;
  ~SpinLockGuard() DEBRIEF_DETAIL_THREAD_SAFETY(release_capability()) { lock_.unlock(); }

 private:
  SpinLock& lock_;
};

}  // namespace debrief::detail

// What the runtime knows about the hardware that it runs on.
#pragma once

#include <atomic>
#include <cstddef>
#include <thread>

namespace debrief::detail {

inline constexpr std::size_t cache_line = 64;
/// The distance between data that different threads write. Processors fetch lines in pairs.
inline constexpr std::size_t no_false_sharing = 2 * cache_line;

/// How many CPUs the process may really use, given its affinity mask and its control groups' quotas.
int usable_cpus();

inline void cpu_relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

/// Asks for exclusive ownership of `bytes` from `address` on, which need not be mapped.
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

/// Retries `attempt` until it succeeds. For locks that are held for a few instructions, whose holder may
/// still have been preempted.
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
class SpinLock {
 public:
  void lock() {
    spin_until([this] {
      return !held_.load(std::memory_order_relaxed) && !held_.exchange(true, std::memory_order_acquire);
    });
  }
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_{false};
};

}  // namespace debrief::detail

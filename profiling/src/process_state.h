// What the whole process shares, kept so that any thread may fork or exit at any time.
#pragma once

#include <debrief/profiling/mutex.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <new>
#include <shared_mutex>

namespace debrief::detail {

/// The locks of the process's tables. A fork takes them all, so a child finds them free and the tables whole.
/// A thread that holds one may take only later ones, and calls nothing outside this library but PAPI.
struct ProcessLocks {
  Mutex region_threads;
  std::shared_mutex region_names;
  Mutex counter_events;
  Mutex papi;
  Mutex spare_blocks;
  Mutex spill_file;
  Mutex clock_correction;
  Mutex clock_segment;
  Mutex making;
};
extern constinit ProcessLocks process_locks;

/// The process's one `T`, made on first use. Unlike a static variable it is never destroyed, and has no guard
/// that a child could inherit in the locked state. Its constructor takes no lock.
template <class T>
T& process_singleton() {
  static constinit std::atomic<T*> made{nullptr};
  alignas(T) static constinit std::array<std::byte, sizeof(T)> storage{};
  if (T* const found = made.load(std::memory_order_acquire)) return *found;
  const MutexLock lock(process_locks.making);
  if (made.load() == nullptr) made = ::new (storage.data()) T();
  return *made.load();
}

/// Call it before a thread first reaches a `thread_local` with a destructor. It throws `std::bad_alloc` where
/// the C library, with no memory to register that destructor, would end the process.
void check_room_for_thread_destructor();

}  // namespace debrief::detail

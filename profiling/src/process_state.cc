#include "process_state.h"

#include <pthread.h>

#include <memory>

namespace debrief::detail {

constinit ProcessLocks process_locks;

namespace {

template <class Visit>
void for_each_process_lock(Visit visit) {
  auto& [threads, names, events, papi, blocks, spill, correction, segment, making] = process_locks;
  [&](auto&... locks) { (visit(locks), ...); }(threads, names, events, papi, blocks, spill, correction,
                                               segment, making);
}

void take_process_locks() {
  for_each_process_lock([](auto& lock) { lock.lock(); });
}

void release_process_locks() {
  for_each_process_lock([](auto& lock) { lock.unlock(); });
}

void release_process_locks_in_child() {
  release_process_locks();
  // It knows its writer by a thread id that has changed, and counts waiters that are gone.
  std::construct_at(&process_locks.region_names);
}

// Ahead of other initialisers, so that these are the last locks that a fork takes and the first that it
// frees.
[[gnu::constructor(101)]] void guard_process_locks() {
  pthread_atfork(take_process_locks, release_process_locks, release_process_locks_in_child);
}

}  // namespace

void check_room_for_thread_destructor() {
  // Smaller blocks go to a cache, which the registration does not look in.
  constexpr std::size_t bytes = 2048;
  void* const volatile block = ::operator new(bytes);
  ::operator delete(block);
}

}  // namespace debrief::detail

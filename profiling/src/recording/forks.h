// What a forked child must not take over from its parent.
#pragma once

#include <pthread.h>

#include <atomic>
#include <memory>

namespace debrief::detail {

/// Differs from what it was in the parent, and costs no system call.
inline unsigned fork_depth() {
  static constinit std::atomic<unsigned> depth{0};
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { ++depth; });
  return depth.load(std::memory_order_relaxed);
}

/// The process's one `T`, which is never destroyed. A forked child gets a new one, with no lock held.
template <class T>
T& one_per_process() {
  struct Slot {
    unsigned depth = fork_depth();
    Slot* parents = nullptr;  // Keeps it reachable, for leak checkers.
    T value{};
  };
  static constinit std::atomic<Slot*> current{nullptr};
  Slot* slot = current.load();
  if (slot != nullptr && slot->depth == fork_depth()) return slot->value;
  auto fresh = std::make_unique<Slot>();
  fresh->parents = slot;
  return current.compare_exchange_strong(slot, fresh.get()) ? fresh.release()->value : slot->value;
}

}  // namespace debrief::detail

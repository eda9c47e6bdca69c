// A pair of fences for a protocol in which one side runs all the time and the other seldom. If one thread
// stores, calls `light_fence` and loads, and another stores, calls `heavy_fence` and loads, at least one of
// them sees the other's store.
#pragma once

#include <atomic>

namespace debrief::detail {

/// Whether the kernel can make other threads execute a fence. Set once, before any runtime has threads.
inline constinit bool has_remote_fences = false;
void set_up_fences();

/// Orders the thread's earlier stores before its later loads.
inline void full_fence() { std::atomic_thread_fence(std::memory_order_seq_cst); }

inline void light_fence() {
  if (has_remote_fences) [[likely]] {
    std::atomic_signal_fence(std::memory_order_seq_cst);
  } else {
    full_fence();
  }
}

/// Interrupts each running thread of the process, and takes a few microseconds.
void heavy_fence();

}  // namespace debrief::detail

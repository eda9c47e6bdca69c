#pragma once

#include <atomic>
#include <condition_variable>

#include "frames.h"
#include "mutex.h"

namespace debrief::transport {

/// The frames on their way to one peer: one batch is being sent while the next is gathered.
struct SendQueue {
  static constexpr std::size_t full_batch = std::size_t{32} << 10U;

  /// Does nothing once the queue is closed. A frame of kind `END` closes it.
  void push(FrameKind kind, Bytes head = {}, Bytes tail = {}) {
    const MutexLock lock(mutex);
    if (is_closed) return;
    gathering.append(kind, head, tail);
    may_be_full.store(is_full(), std::memory_order_relaxed);
    is_closed = kind == FrameKind::END;
  }

  void await_room() {
    MutexLock lock(mutex);
    while (!is_closed && is_full()) has_room.wait(lock);
  }
  bool is_full() const DEBRIEF_REQUIRES(mutex) { return gathering.size() + sending.size() > queue_bytes; }

  /// Whether the thread that flushes should send at once, instead of leaving that to the transport's thread.
  /// One send costs as much as gathering dozens of frames. So a flush is treated as part of a burst, and
  /// batched, if it closely follows a send that the peer has not answered.
  bool is_worth_sending_now() const DEBRIEF_REQUIRES(mutex) {
    constexpr std::chrono::microseconds burst_gap(10);
    return was_answered.load(std::memory_order_relaxed) || gathering.size() >= full_batch ||
           std::chrono::steady_clock::now() - last_send > burst_gap;
  }

  Mutex mutex;
  std::condition_variable has_room;
  Buffer gathering DEBRIEF_GUARDED_BY(mutex);
  Buffer sending DEBRIEF_GUARDED_BY(mutex);
  bool is_closed DEBRIEF_GUARDED_BY(mutex) = false;
  /// Whether the queue was full after the last push. While it is false, a sender need not call `await_room`.
  std::atomic<bool> may_be_full{false};
  std::chrono::steady_clock::time_point last_send DEBRIEF_GUARDED_BY(mutex);
  /// Whether anything has arrived from the peer since the last send.
  std::atomic<bool> was_answered{false};
};

}  // namespace debrief::transport

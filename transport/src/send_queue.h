#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>

#include "frames.h"

namespace debrief::transport {

/// The frames on their way to one peer: one batch being sent, and the next being gathered. The transport
/// holds `mutex` to use the fields.
struct SendQueue {
  static constexpr std::size_t full_batch = std::size_t{32} << 10U;

  void push(FrameKind kind, Bytes head = {}, Bytes tail = {}) {
    const std::lock_guard lock(mutex);
    if (is_closed) return;
    gathering.append(kind, head, tail);
    may_be_full.store(is_full(), std::memory_order_relaxed);
    is_closed = kind == FrameKind::END;
  }

  void await_room() {
    std::unique_lock lock(mutex);
    has_room.wait(lock, [this] { return is_closed || !is_full(); });
  }
  bool is_full() const { return gathering.size() + sending.size() > queue_bytes; }

  /// Whether the flushing thread should send by itself. A send costs as much as gathering dozens of frames,
  /// so one that comes on the heels of another, with no answer in between, is taken for part of a burst.
  bool is_worth_sending_now() const {
    constexpr std::chrono::microseconds burst_gap(10);
    return was_answered.load(std::memory_order_relaxed) || gathering.size() >= full_batch ||
           std::chrono::steady_clock::now() - last_send > burst_gap;
  }

  std::mutex mutex;
  std::condition_variable has_room;
  Buffer gathering;
  Buffer sending;
  bool is_closed = false;
  std::atomic<bool> may_be_full{false};  ///< As of the last push, which spares most senders the lock.
  std::chrono::steady_clock::time_point last_send;
  std::atomic<bool> was_answered{
      false};  ///< Since the last send. The receiving side sets it without the lock.
};

}  // namespace debrief::transport

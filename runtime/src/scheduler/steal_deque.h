#pragma once

#include <memory>
#include <vector>

#include "scheduler/job.h"

namespace debrief::detail {

/// Chase and Lev's work-stealing deque. Its owner pushes and pops the newest job; any thread steals the
/// oldest. The two indices are sequentially consistent, because the owner and a thief that race for the last
/// job must each see the other's write.
class StealDeque {
 public:
  StealDeque() { grow(0, 0); }

  bool empty() const { return oldest_.load() >= end_.load(); }

  /// Returns false if the deque is full and there is no memory to grow it.
  bool push(Job& job) {
    const std::int64_t end = end_.load(std::memory_order_relaxed);
    const std::int64_t oldest = oldest_.load();
    try {
      if (end - oldest == std::ssize(*rings_.back())) grow(oldest, end);
    } catch (const std::bad_alloc&) {
      return false;
    }
    cell(*rings_.back(), end).store(&job, std::memory_order_relaxed);
    end_.store(end + 1);
    return true;
  }

  /// Null if it is empty.
  Job* pop() {
    const std::int64_t newest = end_.load(std::memory_order_relaxed) - 1;
    end_.store(newest);
    std::int64_t oldest = oldest_.load();
    Job* job = cell(*rings_.back(), newest).load(std::memory_order_relaxed);
    if (oldest < newest) return job;
    const bool won = oldest == newest && oldest_.compare_exchange_strong(oldest, oldest + 1);
    end_.store(newest + 1);
    return won ? job : nullptr;
  }

  /// Null if it is empty, or another thread was quicker.
  Job* steal() {
    std::int64_t oldest = oldest_.load();
    if (oldest >= end_.load()) return nullptr;
    Job* job = cell(*ring_.load(), oldest).load(std::memory_order_relaxed);
    return oldest_.compare_exchange_strong(oldest, oldest + 1) ? job : nullptr;
  }

 private:
  using Ring = std::vector<std::atomic<Job*>>;  // Its size is a power of two.

  static std::atomic<Job*>& cell(Ring& ring, std::int64_t position) {
    return ring[static_cast<std::size_t>(position) & (ring.size() - 1)];
  }

  void grow(std::int64_t oldest, std::int64_t end) {
    auto larger = std::make_unique<Ring>(rings_.empty() ? 1024 : 2 * rings_.back()->size());
    for (std::int64_t i = oldest; i < end; ++i) cell(*larger, i) = cell(*rings_.back(), i).load();
    ring_ = rings_.emplace_back(std::move(larger)).get();
  }

  alignas(no_false_sharing) std::atomic<std::int64_t> oldest_{0};
  std::atomic<std::int64_t> end_{0};
  std::atomic<Ring*> ring_{nullptr};
  // The last is the current ring. Outgrown rings are kept, as a thief may still be reading them.
  std::vector<std::unique_ptr<Ring>> rings_;
};

}  // namespace debrief::detail

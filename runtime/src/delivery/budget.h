#pragma once

#include <debrief/profiling/mutex.h>
#include <debrief/runtime/config.h>

#include <atomic>
#include <map>
#include <utility>

#include "delivery/chunk.h"

namespace debrief::detail {

class Destination;
struct DeliveryThread;

/// Bounds the bytes of responses that await their callbacks in memory. Each thread reserves bytes in
/// portions, and keeps the unused part as its own *credit*, so the shared count is seldom written.
/// Thread-safe.
class Budget {
 public:
  Budget(const Config& config, const ChunkPool& chunks);

  /// Takes `bytes` from the thread's `credit`, reserving more if needed. Returns false if the response does
  /// not fit; under `PAUSE` it then belongs in the `Overflow`. `PAUSE` allows an eighth over the budget, for
  /// the operations that were already under way when their launchers paused.
  bool charge(std::size_t& credit, std::size_t bytes) {
    if ((may_drop() || credit < bytes) && is_fragmented()) return false;
    if (credit < bytes && !reserve(credit, bytes, hard_limit_)) return false;
    credit -= bytes;
    return true;
  }
  /// Like `charge`, for a response that is sent to another node. Such a response takes no memory here, so
  /// under `PAUSE` this always succeeds.
  bool charge_remote(std::size_t& credit, std::size_t bytes) {
    if (credit < bytes && !reserve(credit, bytes, may_drop() ? hard_limit_ : SIZE_MAX)) return false;
    credit -= bytes;
    return true;
  }
  /// Tracks the bytes in the `Overflow`, which also count toward pausing launches.
  void count_overflow(std::int64_t change) { overflow_.fetch_add(change, std::memory_order_relaxed); }
  bool may_drop() const { return policy_ == BudgetPolicy::DROP; }

  /// Adds the bytes of a handled response to `credit`, and returns the credit to the budget if it has grown
  /// large.
  void refund(std::size_t& credit, std::size_t bytes) {
    credit += bytes;
    if (credit > 2 * portion_) give_back(credit);
  }
  /// Returns all of `credit` to the budget.
  void give_back(std::size_t& credit) {
    if (credit != 0) used_.fetch_sub(std::exchange(credit, 0), std::memory_order_relaxed);
  }

  /// Called before launching a profiled operation. Under the `PAUSE` policy, blocks while the budget is
  /// exceeded and another processor is reducing the backlog.
  void pace(DeliveryThread& thread) {
    if (policy_ == BudgetPolicy::PAUSE && (backlog() > limit_ || is_fragmented())) pause(thread);
  }

  std::size_t used() const { return used_.load(std::memory_order_relaxed); }

 private:
  /// When a destination was last seen to handle a response.
  struct Progress {
    std::uint64_t handled = 0;
    Timestamp since = INVALID_TIMESTAMP;
  };

  /// Whether chunks hold far more memory than the budget. One unhandled response keeps its whole chunk alive,
  /// so counting the responses' bytes alone would not bound the memory.
  bool is_fragmented() const { return chunks_.closed_bytes() > 2 * limit_ + (std::size_t{4} << 20U); }
  std::size_t backlog() const {
    return used() + static_cast<std::size_t>(overflow_.load(std::memory_order_relaxed));
  }
  bool reserve(std::size_t& credit, std::size_t bytes, std::size_t most);
  void pause(DeliveryThread& thread);
  bool is_worth_pausing(const DeliveryThread& thread);
  bool is_progressing(const Destination& destination, const DeliveryThread& thread);

  const ChunkPool& chunks_;
  const std::size_t limit_;
  const std::size_t hard_limit_;
  const std::size_t portion_;
  const BudgetPolicy policy_;
  const Duration patience_;

  alignas(no_false_sharing) std::atomic<std::size_t> used_{0};
  std::atomic<std::int64_t> overflow_{0};

  alignas(no_false_sharing) Mutex progress_mutex_;
  std::map<const Destination*, Progress> progress_ DEBRIEF_GUARDED_BY(progress_mutex_);
  bool has_warned_ DEBRIEF_GUARDED_BY(progress_mutex_) = false;
};

}  // namespace debrief::detail

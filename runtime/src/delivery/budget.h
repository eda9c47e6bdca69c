#pragma once

#include <debrief/runtime/config.h>

#include <atomic>
#include <map>
#include <mutex>
#include <utility>

#include "delivery/chunk.h"
#include "base/node_rank.h"

namespace debrief::detail {

class Destination;
struct DeliveryThread;

/// Bounds the bytes of responses that await their callbacks in memory. Threads reserve and return bytes in
/// grains, which they hold as credit, so the shared count is seldom written. Thread-safe.
class Budget {
 public:
  Budget(const Config& config, const ChunkPool& chunks);

  /// Returns false if the response does not fit. Under `PAUSE` it then belongs in the `Overflow`, and an
  /// eighth more is allowed first, for the operations that were under way when their launchers paused.
  bool charge(std::size_t& credit, std::size_t bytes) {
    if ((may_drop() || credit < bytes) && is_fragmented()) return false;
    if (credit < bytes && !reserve(credit, bytes, hard_limit_)) return false;
    credit -= bytes;
    return true;
  }
  /// The same for a response that has left for another node. It takes no memory here, so `PAUSE` refuses
  /// none.
  bool charge_remote(std::size_t& credit, std::size_t bytes) {
    if (credit < bytes && !reserve(credit, bytes, may_drop() ? hard_limit_ : SIZE_MAX)) return false;
    credit -= bytes;
    return true;
  }
  /// Responses in the `Overflow` make launches pause too.
  void count_overflow(std::int64_t change) { overflow_.fetch_add(change, std::memory_order_relaxed); }
  bool may_drop() const { return policy_ == BudgetPolicy::DROP; }

  void refund(std::size_t& credit, std::size_t bytes) {
    credit += bytes;
    if (credit > 2 * grain_) give_back(credit);
  }
  void give_back(std::size_t& credit) {
    if (credit != 0) used_.fetch_sub(std::exchange(credit, 0), std::memory_order_relaxed);
  }

  /// Called before launching a profiled operation. Under the `PAUSE` policy, holds the thread while the
  /// budget is exceeded and another processor is working the backlog off.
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

  /// A few lingering responses can each keep a whole chunk, so the memory behind the bytes has a bound too.
  bool is_fragmented() const { return chunks_.closed_bytes() > 2 * limit_ + (std::size_t{4} << 20U); }
  std::size_t backlog() const {
    return used() + static_cast<std::size_t>(overflow_.load(std::memory_order_relaxed));
  }
  bool reserve(std::size_t& credit, std::size_t bytes, std::size_t most);
  void pause(DeliveryThread& thread);
  bool is_worth_pausing(const DeliveryThread& thread);
  bool is_progressing(const Destination& destination, NodeRank self);

  const ChunkPool& chunks_;
  const std::size_t limit_;
  const std::size_t hard_limit_;
  const std::size_t grain_;
  const BudgetPolicy policy_;
  const Duration patience_;

  alignas(no_false_sharing) std::atomic<std::size_t> used_{0};
  std::atomic<std::int64_t> overflow_{0};

  alignas(no_false_sharing) std::mutex progress_mutex_;
  std::map<const Destination*, Progress> progress_;
  bool has_warned_ = false;
};

}  // namespace debrief::detail

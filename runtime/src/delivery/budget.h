#pragma once

#include <debrief/runtime/config.h>

#include <atomic>
#include <map>
#include <mutex>
#include <utility>

#include "delivery/chunk.h"

namespace debrief::detail {

class Destination;
class Node;
struct ThreadState;

/// Bounds the bytes of responses that await their callbacks. Threads reserve and return bytes in grains,
/// which they hold as credit, so the shared count is seldom written. Thread-safe.
class Budget {
 public:
  Budget(const Config& config, const ChunkPool& chunks);

  /// Returns false if the response is to be dropped.
  bool charge(std::size_t& credit, std::size_t bytes) {
    if (policy_ == BudgetPolicy::DROP && is_fragmented()) return false;
    if (credit < bytes && !reserve(credit, bytes)) return false;
    credit -= bytes;
    return true;
  }
  void refund(std::size_t& credit, std::size_t bytes) {
    credit += bytes;
    if (credit > 2 * grain_) give_back(credit);
  }
  void give_back(std::size_t& credit) {
    if (credit != 0) used_.fetch_sub(std::exchange(credit, 0), std::memory_order_relaxed);
  }

  /// Called before launching a profiled operation. Under the `PAUSE` policy, holds the thread while the
  /// budget is exceeded and another processor is working the backlog off.
  void pace(ThreadState& thread) {
    if (policy_ == BudgetPolicy::PAUSE && (used() > limit_ || is_fragmented())) pause(thread);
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
  bool reserve(std::size_t& credit, std::size_t bytes);
  void pause(ThreadState& thread);
  bool is_worth_pausing(const Node& node);
  bool is_progressing(const Destination& destination);

  const ChunkPool& chunks_;
  const std::size_t limit_;
  const std::size_t grain_;
  const BudgetPolicy policy_;
  const Duration patience_;

  alignas(no_false_sharing) std::atomic<std::size_t> used_{0};

  alignas(no_false_sharing) std::mutex progress_mutex_;
  std::map<const Destination*, Progress> progress_;
  bool has_warned_ = false;
};

}  // namespace debrief::detail

#pragma once

#include <atomic>
#include <cstdint>

namespace debrief::detail {

/// A count that one thread at a time raises, at the cost of a plain store, and that any thread may read.
class TallyCount {
 public:
  void add(std::uint64_t amount = 1) {
    value_.store(value_.load(std::memory_order_relaxed) + amount, std::memory_order_release);
  }
  /// Undoes an `add` for a call that was refused after all.
  void take_back(std::uint64_t amount) { add(-amount); }
  std::uint64_t read() const { return value_.load(std::memory_order_acquire); }

 private:
  std::atomic<std::uint64_t> value_{0};
};

/// One thread's share of the node's totals. What one thread begins another may end, so only sums mean
/// anything; a reader that sums the later stage first never sees it ahead of the earlier.
struct Tally {
  TallyCount requested;
  TallyCount delivered;
  TallyCount suppressed;
  TallyCount dropped;
  TallyCount lost;
  TallyCount threw;
  TallyCount to_record;  ///< The requests of the recording, which are in none of the counts above.
  TallyCount begun;  ///< Operations and responses. Whatever one of them causes begins before that one ends.
  TallyCount ended;
};

}  // namespace debrief::detail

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

/// One thread's share of the node's totals. One thread may end what another began, so only sums over all
/// threads mean anything. Sum the later count first, such as `ended` before `begun`, and it never exceeds the
/// earlier one.
struct Tally {
  // The fields of the `Ledger`.
  TallyCount requested;
  TallyCount delivered;
  TallyCount suppressed;
  TallyCount dropped;
  TallyCount lost;
  TallyCount threw;
  /// The recording's requests, which are in none of the counts above.
  TallyCount to_record;
  /// Operations, responses and posted functions. Whatever one of these causes is counted as begun before that
  /// one is counted as ended, so the sums are equal only when nothing is left.
  TallyCount begun;
  TallyCount ended;
};

}  // namespace debrief::detail

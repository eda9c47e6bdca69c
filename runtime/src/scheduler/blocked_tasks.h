#pragma once

#include <debrief/runtime/config.h>

#include <atomic>

#include "scheduler/job.h"

namespace debrief::detail {

/// Counts the tasks and callbacks that are blocked in a wait, each of which keeps a stack, and keeps their
/// number near the limit without failing any that need not fail. Thread-safe.
///
/// - Once the node is *crowded*, resumptions run first, and what a task launches is one level deeper than
/// itself.
///   Deeper work runs first, so a tree of tasks is finished branch by branch.
/// - At the *ceiling*, a worker that has more than a few of the blocked tasks starts only work that is
/// deeper, or
///   of a higher priority than any of those. Each level has some stacks in reserve.
/// - If that leaves nothing to run, the watchdog raises the ceiling in steps to just past the limit. If the
/// program
///   cannot go on even then, work starts regardless, and its waits are refused.
class BlockedTasks {
 public:
  /// Depths begin at zero again after this, so that a task which respawns itself starves no other.
  static constexpr int depths = 256;

  explicit BlockedTasks(const Config& config);

  void add() { note(++count_); }
  /// Returns whether a worker that is asleep at the ceiling may be able to go on now.
  bool remove();

  bool is_crowded() const { return is_crowded_.load(std::memory_order_relaxed); }
  /// A worker with no more blocked tasks than this is never held back, since the others may be waiting for
  /// it.
  std::size_t allowance() const { return allowance_; }
  /// The lowest rank that may start on any other worker: `no_job` below the ceiling.
  Rank least_admitted_rank(int highest_blocked_priority) const;
  /// Changes when the node becomes crowded, and with the ceiling.
  std::uint64_t epoch() const { return epoch_.load(); }
  /// Throws `LimitError` if one more wait is too many.
  void check_room() const;

  /// A worker counts itself before its last look for work, so that either it sees room or `remove` sees it.
  void count_sleepers(int change) { sleepers_ += change; }
  /// Such a worker has found the count below the ceiling again.
  void note_admission() { has_admitted_ = true; }

  // For the watchdog. After either of the last two, it wakes the workers.
  bool has_sleepers() const { return sleepers_.load() != 0; }
  bool take_admission() { return has_admitted_.exchange(false); }
  bool can_raise_ceiling() const { return ceiling_.load() < top(); }
  std::size_t count() const { return count_.load(); }
  void raise_ceiling();
  void start_regardless() { starts_regardless_ = true; }

 private:
  /// Past the limit, so that a program which keeps within that is never held back for good.
  std::size_t top() const { return limit_ + step_ / 4 + 1; }
  void note(std::size_t count);

  const std::size_t limit_;
  const std::size_t
      step_;  // The ceiling begins four steps below the limit, and crowding one step below that.
  const std::size_t allowance_;
  std::atomic<bool> is_crowded_{false};
  std::atomic<bool> starts_regardless_{false};
  std::atomic<bool> has_admitted_{false};
  std::atomic<std::size_t> ceiling_;
  std::atomic<std::uint64_t> epoch_{0};
  std::atomic<int> sleepers_{0};
  alignas(no_false_sharing) std::atomic<std::size_t> count_{0};
};

}  // namespace debrief::detail

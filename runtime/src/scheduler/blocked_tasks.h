#pragma once

#include <debrief/runtime/config.h>

#include <atomic>

#include "scheduler/job.h"

namespace debrief::detail {

/// Counts the tasks and callbacks that are blocked in a wait, each of which keeps a stack. Near the limit on
/// stacks it throttles new work, so that a wait fails only if the program cannot go on otherwise.
/// Thread-safe.
///
/// - Above a first threshold the node is *crowded*. Resumed tasks then run first, and a launched task gets a
///   *depth* one greater than its parent's. Deeper work runs first, so a tree of tasks finishes branch by
///   branch.
/// - Above a second threshold, the *ceiling*, a worker with more than `allowance()` blocked tasks starts only
///   work that is deeper, or of a higher priority than all of those tasks. Each depth has some stacks in
///   reserve.
/// - If that leaves nothing to run, the watchdog raises the ceiling in steps to just past the limit. If the
///   program still cannot go on, work starts regardless, and its waits are refused.
class BlockedTasks {
 public:
  /// Depths wrap to zero here, so that a task which keeps respawning itself cannot starve others.
  static constexpr int depths = 256;

  explicit BlockedTasks(const Config& config);

  void add() { update_crowding(++count_); }
  /// Returns whether a worker that is asleep at the ceiling may be able to go on now.
  bool remove();

  bool is_crowded() const { return is_crowded_.load(std::memory_order_relaxed); }
  /// A worker with at most this many blocked tasks is never throttled, since other workers' tasks may be
  /// waiting for its work.
  std::size_t allowance() const { return allowance_; }
  /// The lowest rank that a worker over its allowance may start. Below the ceiling it is `no_job`, which
  /// admits every job.
  Rank least_admitted_rank(int highest_blocked_priority) const;
  /// Rises when the node becomes or stops being crowded, and when the ceiling is raised.
  std::uint64_t epoch() const { return epoch_.load(); }
  /// Throws `LimitError` if one more wait is too many.
  void check_room() const;

  /// Counts the workers that sleep because of the ceiling. A worker counts itself before its last check for
  /// work, so either it sees that there is room or `remove` sees the worker.
  void count_sleepers(int change) { sleepers_ += change; }
  /// Called by a worker that slept at the ceiling, if it is no longer throttled when it wakes.
  void note_admission() { has_admitted_ = true; }

  // For the watchdog, which must wake the workers after `raise_ceiling` or `start_regardless`.
  bool has_sleepers() const { return sleepers_.load() != 0; }
  /// Whether `note_admission` has been called since the last call of this.
  bool take_admission() { return has_admitted_.exchange(false); }
  bool can_raise_ceiling() const { return ceiling_.load() < top(); }
  std::size_t count() const { return count_.load(); }
  void raise_ceiling();
  void start_regardless() { starts_regardless_ = true; }

 private:
  /// The highest ceiling. It is past the limit, so a program that stays within the limit is never throttled
  /// for good.
  std::size_t top() const { return limit_ + step_ / 4 + 1; }
  void update_crowding(std::size_t count);

  const std::size_t limit_;
  // The ceiling begins four steps below the limit, and crowding one step below that.
  const std::size_t step_;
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

#pragma once

#include <debrief/profiling/detail/counter.h>

#include <algorithm>

#include "counters/papi.h"

namespace debrief::detail {

/// A thread's one PAPI event set, which all its laps share. PAPI runs only one for each thread, and starting
/// it costs several reads, so it keeps running, with idle events too for as long as they cost no accuracy.
class ThreadCounters {
 public:
  /// Null until the calling thread has called `get`.
  static ThreadCounters* find() { return current_; }
  static ThreadCounters& get();

  /// Gives a slot to each counter whose event can be counted, as far as memory allows, and returns whether
  /// there is any.
  bool hold(std::span<Counter> counters);
  /// Brings the readings up to date.
  void read();
  std::vector<std::shared_ptr<CounterSlot>> held() const;
  bool holds_any() const { return std::ranges::any_of(slots_, is_held); }
  /// Leaves every lap that is open without a count.
  void invalidate_laps(CountStatus reason);
  /// For a forked child.
  static void forget_inherited_set();

  static CountingContext new_context();
  CountingContext context = new_context();
  Duration cpu_time_away{};  ///< What other contexts have used while this one was suspended.

 private:
  using Slots = std::vector<CounterSlot*>;

  static bool is_held(const std::shared_ptr<CounterSlot>& slot) { return slot.use_count() > 1; }
  static void set_status(CounterSlot& slot, CountStatus status);
  std::shared_ptr<CounterSlot> add_slot(int code);
  bool give_slots(std::span<Counter> counters);
  /// Whether the set serves the held slots as well as it could.
  bool is_suitable() const;
  void arrange();
  /// Makes a new set with as many of `wanted` as fit, and returns the status of each.
  std::vector<CountStatus> fill(const Slots& wanted, bool is_multiplexed);
  void abandon(CountStatus reason);

  static inline constinit thread_local ThreadCounters* current_ = nullptr;

  std::vector<std::shared_ptr<CounterSlot>> slots_;
  std::optional<EventSet> set_;
  Slots members_;
  std::vector<long long> counts_;  // Of the members, at the last read.
  std::vector<long long> fresh_counts_;
  Multiplexing policy_ = Multiplexing::WHEN_NEEDED;
  Timestamp next_retry_ = 0;        // For events that were left out, as another process may have made room.
  bool is_oversubscribed_ = false;  // Events take turns, or one was left out.
};

}  // namespace debrief::detail

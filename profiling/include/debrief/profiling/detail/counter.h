// The one mechanism behind tasks' counters and the stand-alone ones.
#pragma once

#include <debrief/profiling/clock.h>
#include <debrief/profiling/counter_events.h>

#include <memory>
#include <span>

#pragma GCC visibility push(default)

namespace debrief::detail {

struct Count {
  std::optional<long long> get() const { return is_counted(status) ? std::optional(value) : std::nullopt; }
  /// A sum is only as good as its worst part.
  void add(const Count& other, int sign = 1);

  long long value = 0;
  CountStatus status = CountStatus::NOT_MEASURED;
};

/// One event on one thread. Only that thread touches it, though any may drop a reference.
struct CounterSlot {
  int code = 0;
  Count reading{};                  ///< Its value has meaning only as a difference within one context.
  std::uint32_t times_inexact = 0;  ///< How often it has begun to be estimated.
  std::uint32_t times_lost = 0;     ///< How often it has ceased to be counted.
  CountStatus last_loss = CountStatus::NOT_MEASURED;
};

/// One event, counted over any number of laps.
struct Counter {
  const CounterEvent* event = nullptr;  ///< From `find_counter_event`.
  Count last{};
  Count total{};

  // During a lap. Holding the slot keeps the event in its thread's set.
  std::shared_ptr<const CounterSlot> slot{};
  CounterSlot at_start{};
};

/// Names a thread, and on a worker one of its stacks.
using CountingContext = std::uint64_t;

/// A lap is the time between these two calls, each of which makes one `PAPI_read`. `stop_lap` throws
/// `UsageError` on another thread or stack.
CountingContext start_lap(std::span<Counter> counters);
void stop_lap(std::span<Counter> counters, CountingContext context);

/// The calling thread's CPU time, which stands still for a lap while that is suspended.
Duration counted_cpu_time();

}  // namespace debrief::detail

#pragma GCC visibility pop

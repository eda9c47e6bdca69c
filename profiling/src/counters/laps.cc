#include <debrief/profiling/counters.h>
#include <debrief/profiling/host/threads.h>
#include <debrief/profiling/shortfalls.h>

#include <algorithm>
#include <ctime>

#include "counters/thread_counters.h"
#include "internal_names.h"
#include "own_clock.h"

namespace debrief::detail {
namespace {

using enum CountStatus;

Count between(const CounterSlot& start, const CounterSlot& stop) {
  if (!is_counted(start.reading.status)) return {0, start.reading.status};
  if (stop.times_lost != start.times_lost) return {0, stop.last_loss};
  // Scaling can make an estimate step back.
  return {std::max(0LL, stop.reading.value - start.reading.value),
          stop.times_inexact != start.times_inexact ? ESTIMATE : start.reading.status};
}

}  // namespace

void Count::add(const Count& other, int sign) {
  value += sign * other.value;
  const bool is_worse = status == NOT_MEASURED || (is_counted(status) && other.status > status);
  if (is_worse) status = other.status;
}

CountingContext start_lap(std::span<Counter> counters) {
  ThreadCounters& thread = ThreadCounters::get();
  if (thread.hold(counters)) thread.read();
  for (Counter& counter : counters) {
    if (counter.slot) counter.at_start = *counter.slot;
  }
  return thread.context;
}

void stop_lap(std::span<Counter> counters, CountingContext context) {
  ThreadCounters& thread = ThreadCounters::get();
  if (thread.context != context)
    throw UsageError("the counters were started on another thread or in another task");
  if (std::ranges::any_of(counters, [](const Counter& counter) { return counter.slot != nullptr; }))
    thread.read();
  for (Counter& counter : counters) {
    const CountStatus lack = is_counted(counter.event->status) ? DROPPED : counter.event->status;
    counter.last = counter.slot ? between(counter.at_start, *counter.slot) : Count{0, lack};
    counter.total.add(counter.last);
    counter.slot.reset();
  }
}

void merge_counters(std::span<Counter> into, std::span<const Counter> from, int sign) {
  if (!std::ranges::is_permutation(into, from, {}, &Counter::event, &Counter::event)) {
    const auto names = [](std::span<const Counter> counters) {
      std::string list;
      for (const Counter& counter : counters) list += (list.empty() ? "" : ", ") + counter.event->name;
      return in_quotes(list);
    };
    throw UsageError("counters of " + names(into) + " cannot be merged with counters of " + names(from));
  }
  for (std::size_t i = 0; i < into.size(); ++i) {
    const Counter& other =
        from[i].event == into[i].event ? from[i] : *std::ranges::find(from, into[i].event, &Counter::event);
    into[i].total.add(Count(other.total), sign);
  }
}

Duration counted_cpu_time() { return thread_cpu_time() - ThreadCounters::get().cpu_time_away; }

}  // namespace debrief::detail

namespace debrief::hosting {

struct SuspendedCounters::State {
  std::vector<std::shared_ptr<CounterSlot>> slots;
  std::vector<long long> values;
};

SuspendedCounters::SuspendedCounters() {
  ThreadCounters* thread = ThreadCounters::find();
  if (thread == nullptr) return;
  context_ = std::exchange(thread->context, ThreadCounters::new_context());
  if (!thread->holds_any()) return;
  thread->read();
  cpu_time_ = counted_cpu_time();
  const bool is_kept = if_memory_allows([&] {
    State state{thread->held(), {}};
    for (const auto& slot : state.slots) state.values.push_back(slot->reading.value);
    state_ = std::make_unique<State>(std::move(state));
  });
  if (!is_kept) thread->invalidate_laps(DROPPED);
}

// Every other context that has a lap open is suspended now, and will set the readings back to its own.
SuspendedCounters::~SuspendedCounters() {
  if (context_ == 0) return;
  ThreadCounters& thread = *ThreadCounters::find();
  thread.context = context_;
  if (cpu_time_) thread.cpu_time_away = thread_cpu_time() - *cpu_time_;
  if (!state_) return;
  thread.read();
  for (std::size_t i = 0; i < state_->slots.size(); ++i) state_->slots[i]->reading.value = state_->values[i];
}

}  // namespace debrief::hosting

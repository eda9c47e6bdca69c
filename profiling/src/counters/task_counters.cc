#include "counters/task_counters.h"

#include <algorithm>

#include "counters/events.h"
#include "counters/thread_counters.h"
#include "measurements/for_each.h"

namespace debrief::detail {
namespace {

using ProfilingMeasurements::OperationCounters;

/// Takes its counters from the front of `counters`.
template <class T>
void add_struct(std::span<const Counter>& counters, ProfilingMeasurementCollection& collection) {
  constexpr auto fields = counter_fields<T>();
  T value;
  bool has_count = false;
  CountStatus obstacle = counters.front().total.status;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const Count& count = counters[i].total;
    value.*fields[i].value = count.get().value_or(ProfilingMeasurements::NOT_COUNTED);
    value.status.*fields[i].status = count.status;
    has_count |= is_counted(count.status);
    // Any other status is more informative.
    if (obstacle == CountStatus::NOT_ON_THIS_PROCESSOR) obstacle = count.status;
  }
  counters = counters.subspan(fields.size());
  if (has_count) return collection.add_measurement(value, false);
  const bool is_forbidden = obstacle == CountStatus::NOT_PERMITTED;
  collection.add_absence(
      T::ID, {is_forbidden ? AbsenceReason::NOT_PERMITTED : AbsenceReason::UNSUPPORTED, describe(obstacle)});
}

}  // namespace

std::vector<Counter> wanted_counters(const ProfilingMeasurementCollection& collection) {
  std::vector<Counter> counters;
  for_each_measurement([&]<class T>(std::type_identity<T>) {
    if constexpr (CounterStruct<T>) {
      if (!collection.wants_measurement<T>()) return;
      for (const auto& field : counter_fields<T>()) counters.push_back({&find_counter_event(field.preset)});
    }
  });
  const auto field_count = static_cast<std::ptrdiff_t>(counters.size());
  for (const ProfilingRequest& request : *collection.requests()) {
    if (counters.empty()) counters.reserve(request.counter_events().size());
    for (const std::string& name : request.counter_events()) {
      const CounterEvent* event = &find_counter_event(name);
      if (std::ranges::count(counters.begin() + field_count, counters.end(), event, &Counter::event) == 0)
        counters.push_back({event});
    }
  }
  ThreadCounters::get().hold(counters);
  return counters;
}

void add_counts(std::span<const Counter> counters, ProfilingMeasurementCollection& collection) {
  for_each_measurement([&]<class T>(std::type_identity<T>) {
    if constexpr (CounterStruct<T>) {
      if (collection.wants_measurement<T>()) add_struct<T>(counters, collection);
    }
  });
  if (counters.empty()) {
    return collection.add_absence(OperationCounters::ID,
                                  {AbsenceReason::NOT_APPLICABLE, "no event was named with add_counters"});
  }
  collection.make_measurement([counters] {
    OperationCounters named;
    named.counts.reserve(counters.size());
    for (const Counter& counter : counters)
      named.counts.push_back({counter.event->name, counter.total.get(), counter.total.status});
    return named;
  });
}

}  // namespace debrief::detail

#include "regions/trace.h"

#include <debrief/profiling/request.h>

#include <set>

#include "process_state.h"
#include "regions/thread_regions.h"

namespace debrief::detail {
namespace {

const RegionCounters* find_counters(std::string_view events) {
  if (events.empty()) return nullptr;
  RegionCounters list;
  ProfilingRequest request;
  for (const std::string& name : request.add_counters(events).counter_events())
    list.emplace_back(&find_counter_event(name), &find_region(name, {}));
  const std::lock_guard lock(process_locks.counter_events);
  return &*lasting<std::set<RegionCounters>>().insert(std::move(list)).first;
}

}  // namespace

RegionTrace::RegionTrace(std::function<void(const RegionEvent&)> sink, std::string_view counter_events)
    : sink_(std::move(sink)) {
  const RegionCounters* wanted = find_counters(counter_events);
  if (const RegionTrace* none = nullptr; current_.compare_exchange_strong(none, this)) counters_ = wanted;
}

void RegionTrace::send(const RegionEvent& event) {
  const RegionTrace* trace = current_.load(std::memory_order_acquire);
  if (trace != nullptr && !if_memory_allows([&] { trace->sink_(event); })) count_untraced_calls(1);
}

RegionTrace::~RegionTrace() {
  if (current_.load() != this) return;
  ThreadRegions::end_trace();
  stop();
  ThreadRegions::for_each([](PathTree& tree) { const std::lock_guard lock(tree.mutex); });
}

}  // namespace debrief::detail

#include "regions/trace.h"

#include <debrief/profiling/request.h>

#include <set>

#include "regions/thread_regions.h"

namespace debrief::detail {
namespace {

const RegionCounters* find_counters(std::string_view events) {
  if (events.empty()) return nullptr;
  RegionCounters list;
  ProfilingRequest request;
  for (const std::string& name : request.add_counters(events).counter_events())
    list.emplace_back(&find_counter_event(name), &find_region(name, {}));
  static std::mutex mutex;
  static auto& lists = *new std::set<RegionCounters>;
  const std::lock_guard lock(mutex);
  return &*lists.insert(std::move(list)).first;
}

}  // namespace

RegionTrace::RegionTrace(std::function<void(const RegionEvent&)> sink, std::string_view counter_events)
    : sink_(std::move(sink)) {
  const RegionCounters* wanted = find_counters(counter_events);
  if (const RegionTrace* none = nullptr; current_.compare_exchange_strong(none, this)) counters_ = wanted;
}

RegionTrace::~RegionTrace() {
  if (current_.load() != this) return;
  ThreadRegions::end_trace();
  counters_ = nullptr;
  current_ = nullptr;
  ThreadRegions::for_each([](PathTree& tree) { const std::lock_guard lock(tree.mutex); });
}

}  // namespace debrief::detail

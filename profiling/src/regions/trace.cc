#include "regions/trace.h"

#include <debrief/profiling/request.h>

#include <set>

#include "process_state.h"
#include "regions/thread_regions.h"

namespace debrief::detail {
namespace {

/// The place of one trace. Its counters and faults are kept here, to be used without the tree's lock.
struct TraceSlot {
  std::atomic<const RegionTrace*> trace{nullptr};
  std::atomic<const RegionCounters*> counters{nullptr};
  RegionFaults faults;
};

constinit TraceSlot implicit_slot;
constinit TraceSlot recorder_slot;
constinit std::atomic<bool> is_implicit_replaced{false};

TraceSlot& slot_for(RegionTrace::Role role) {
  return role == RegionTrace::IMPLICIT ? implicit_slot : recorder_slot;
}

std::atomic_ref<std::uint64_t> fault_count(TraceSlot& slot, std::uint64_t RegionFaults::*kind) {
  return std::atomic_ref(slot.faults.*kind);
}

RegionFaults faults_in(TraceSlot& slot) {
  return {fault_count(slot, &RegionFaults::unmatched_ends), fault_count(slot, &RegionFaults::unended),
          fault_count(slot, &RegionFaults::dropped)};
}

const RegionCounters* find_counters(std::string_view events) {
  if (events.empty()) return nullptr;
  RegionCounters list;
  ProfilingRequest request;
  for (const std::string& name : request.add_counters(events).counter_events())
    list.emplace_back(&find_counter_event(name), &find_region(name, {}));
  const MutexLock lock(process_locks.counter_events);
  return &*process_singleton<std::set<RegionCounters>>().insert(std::move(list)).first;
}

}  // namespace

RegionTrace::RegionTrace(std::function<void(const RegionEvent&)> sink, std::string_view counter_events,
                         Role role)
    : sink_(std::move(sink)), role_(role) {
  const RegionCounters* wanted = find_counters(counter_events);
  TraceSlot& slot = slot_for(role);
  if (const RegionTrace* none = nullptr; !slot.trace.compare_exchange_strong(none, this)) return;
  slot.counters = wanted;
  if (role == REPLACES_IMPLICIT) is_implicit_replaced = true;
  ++active_;
}

void RegionTrace::deactivate(Role role) {
  TraceSlot& slot = slot_for(role);
  slot.counters = nullptr;
  if (role != IMPLICIT) is_implicit_replaced = false;
  if (slot.trace.exchange(nullptr) != nullptr) --active_;
}

void RegionTrace::end() {
  TraceSlot& slot = slot_for(role_);
  if (slot.trace.load() != this) return;
  const std::uint64_t open_elsewhere = ThreadRegions::split_own_and_count_others();
  // Those calls are lost, unless they end in the other trace and that goes to the same file.
  if (!is_implicit_replaced || (role_ != IMPLICIT && implicit_slot.trace == nullptr))
    fault_count(slot, &RegionFaults::dropped) += open_elsewhere;
  deactivate(role_);
  ThreadRegions::for_each([](PathTree& tree) { const MutexLock lock(tree.mutex); });
}

const RegionCounters* RegionTrace::active_counters() {
  const RegionCounters* counters = recorder_slot.counters.load(std::memory_order_acquire);
  return counters != nullptr || is_implicit_replaced ? counters
                                                     : implicit_slot.counters.load(std::memory_order_acquire);
}

void RegionTrace::send(const RegionEvent& event, bool is_from_host) {
  const auto send_to = [&event](TraceSlot& slot) {
    const RegionTrace* trace = slot.trace.load(std::memory_order_acquire);
    if (trace != nullptr && !if_memory_allows([&] { trace->sink_(event); }))
      ++fault_count(slot, &RegionFaults::dropped);
    return trace;
  };
  const RegionTrace* recorder = send_to(recorder_slot);
  if (!is_from_host && (recorder == nullptr || recorder->role_ == BESIDE_IMPLICIT)) send_to(implicit_slot);
}

void RegionTrace::count_faults(std::uint64_t RegionFaults::*kind, std::uint64_t count) {
  fault_count(recorder_slot, kind) += count;
  if (!is_implicit_replaced) fault_count(implicit_slot, kind) += count;
}

RegionFaults RegionTrace::all_faults() { return faults_in(recorder_slot); }

RegionFaults RegionTrace::implicit_faults() { return faults_in(implicit_slot); }

void RegionTrace::stop_implicit() { deactivate(IMPLICIT); }

void RegionTrace::stop_all() {
  deactivate(IMPLICIT);
  deactivate(BESIDE_IMPLICIT);
}

}  // namespace debrief::detail

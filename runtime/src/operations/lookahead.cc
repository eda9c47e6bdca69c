#include "operations/lookahead.h"

#include <debrief/profiling/shortfalls.h>

#include <algorithm>

#include "operations/operation.h"
#include "operations/thread_state.h"

namespace debrief::detail {
namespace {

// Each leader that ends makes its followers look at their preconditions again, so this bounds that work.
constexpr std::size_t most_events_in_precondition = 64;

}  // namespace

bool Lookahead::is_far_ahead(std::size_t gpu) {
  const MutexLock lock(mutex_);
  return offers_by_gpu_[gpu] >= limits::gpu_queues / 2;
}

// Lookahead only saves time. Without memory for it, the followers wait for their preconditions as usual.
void Lookahead::offer(const Operation& operation, Leader leader, ThreadState& thread) {
  if_memory_allows([&] {
    {
      const MutexLock lock(mutex_);
      const std::size_t gpu = leader.gpu;
      offers_.emplace(operation.event().id, Offer{&operation, std::move(leader)});
      ++offers_by_gpu_[gpu];
    }
    for (const EventId dependent : dependents_of(operation.event())) consider(dependent, thread);
  });
}

void Lookahead::withdraw(const Operation& operation) {
  decltype(offers_)::node_type freed_after_unlocking;
  const MutexLock lock(mutex_);
  freed_after_unlocking = offers_.extract(operation.event().id);
  if (freed_after_unlocking) --offers_by_gpu_[freed_after_unlocking.mapped().leader.gpu];
}

std::vector<EventId> Lookahead::dependents_of(EventId event) {
  std::vector<EventId> found;
  std::vector<EventId> merges;  // Those already looked through, as one can be reached along many paths.
  for (std::vector<EventId> open{event}; !open.empty();) {
    const EventId next = open.back();
    open.pop_back();
    const EventTable::Lock lock(events_, next);
    if (!lock) continue;
    if (next != event && lock.producer().role() != EventProducer::MERGE) {
      found.push_back(next);
    } else if (merges.size() < std::size_t{limits::gpu_queues} && std::ranges::count(merges, next) == 0) {
      merges.push_back(next);
      lock.waiters().for_each([&](const Waiter& waiter) {
        if (const EventId held = waiter.holds_up(); has_slot(held) && held != event) open.push_back(held);
      });
    }
  }
  std::ranges::reverse(found);  // Into the order in which they began to wait.
  return found;
}

std::vector<EventId> Lookahead::pending_inputs(EventId precondition) {
  std::vector<EventId> pending;
  std::vector<EventId> seen{precondition};
  for (std::size_t i = 0; i < seen.size(); ++i) {
    const EventId event = seen[i];
    if (has_slot(event)) {
      if (const EventTable::Lock lock(events_, event); lock) {
        if (!lock.producer().list_inputs(seen, most_events_in_precondition)) pending.push_back(event);
        continue;
      }
    }
    if (events_.state(event) != EventState::TRIGGERED) return {};
  }
  return pending;
}

std::vector<Leader> Lookahead::leaders_of(EventId precondition, FollowerNeeds needs, EventId* last) {
  std::vector<Leader> leaders;
  const bool has_memory = if_memory_allows([&] {
    const std::vector<EventId> inputs = pending_inputs(precondition);
    const MutexLock lock(mutex_);
    for (const EventId input : inputs) {
      const auto found = offers_.find(input.id);
      if (found == offers_.end()) return leaders.clear();
      const auto& [operation, leader] = found->second;
      if (leader.gpu != needs.gpu || (leader.touches_host && needs.uses_host) || operation->is_interrupted())
        return leaders.clear();
      leaders.push_back(leader);
      if (last != nullptr) *last = input;
    }
  });
  if (!has_memory) leaders.clear();
  return leaders;
}

void Lookahead::consider(EventId follower, ThreadState& thread) {
  EventId precondition;
  std::optional<FollowerNeeds> needs;
  if (const EventTable::Lock lock(events_, follower); lock) {
    if (const auto* operation = dynamic_cast<const Operation*>(&lock.producer())) {
      precondition = operation->precondition();
      needs = operation->needs_as_follower(thread);
    }
  }
  EventId enabler;
  if (!needs || leaders_of(precondition, *needs, &enabler).empty()) return;

  // Whoever takes the operation off its precondition's list owns it. The lock keeps it alive until then.
  Operation* taken = nullptr;
  if (const EventTable::Lock lock(events_, follower); lock) {
    auto& operation = static_cast<Operation&>(lock.producer());
    if (events_.remove_waiter(precondition, operation)) taken = &operation;
  }
  if (taken != nullptr) taken->start_early(enabler, thread);
}

}  // namespace debrief::detail

#include "events/event_table.h"

#include <debrief/profiling/host/text.h>
#include <fmt/format.h>

#include <algorithm>
#include "base/profiler.h"
#include "events/event_thread.h"

namespace debrief::detail {
namespace {
// Each runtime's generations continue from the previous runtime's, so a stale handle is refused and never
// names a different event.
constinit std::uint32_t next_base_generation = 0;
}  // namespace

EventTable::EventTable(NodeRank self)
    : self_(self), node_bits_(std::uint64_t{self.id} << node_shift), base_generation_(next_base_generation) {}

EventTable::~EventTable() {
  std::uint32_t newest = base_generation_;
  slots_.for_each([&](const Slot& slot) { newest = std::max(newest, slot.generation()); });
  next_base_generation = newest < last_generation / 2 ? newest : 0;
}

WaiterList EventTable::fire(EventId event, bool poisoned) {
  Slot& slot = slot_of(event);
  if (poisoned) {
    poisoned_.insert(event);
    slot.last_poisoned.store(generation_of(event), std::memory_order_relaxed);  // Published by the unlock.
  }
  Lock lock(slot, generation_of(event));
  lock.word_ &= ~pending_flag;
  return std::exchange(slot.waiters, {});
}

void EventTable::recycle(Cache& cache, EventProducer& producer) {
  const EventId event = producer.event();
  std::destroy_at(&producer);
  if (generation_of(event) != last_generation) return_to_cache(cache, slot_of(event));
}

EventState EventTable::look_up(EventId event) const {
  const std::uint32_t generation = generation_of(event);
  if ((event.id ^ node_bits_) >> generation_bits < slots_.size() && generation > base_generation_) {
    const Slot& slot = slot_of(event);
    const std::uint32_t word = slot.word.load(std::memory_order_acquire);
    if (generation == word >> flag_bits && (word & pending_flag) != 0) return EventState::PENDING;
    if (generation <= word >> flag_bits) {
      const std::uint32_t last_poisoned = slot.last_poisoned.load(std::memory_order_relaxed);
      const bool poisoned =
          generation == last_poisoned || (generation < last_poisoned && poisoned_.contains(event));
      return poisoned ? EventState::POISONED : EventState::TRIGGERED;
    }
  }
  if (self_.is_foreign(event)) return remote_->state(event);
  if (is_phase(event)) return phases_->state(event);
  throw UsageError(fmt::format("{} is not an event of this runtime", printed(event)));
}

bool EventTable::add_waiter(EventId event, Waiter& waiter) {
  if (event.node() != self_.id) return remote_->add_waiter(event, waiter);
  if (is_phase(event)) return phases_->add_waiter(event, waiter);
  const Lock lock(*this, event);
  if (lock) lock.slot_->waiters.push(waiter);
  return static_cast<bool>(lock);
}

bool EventTable::remove_waiter(EventId event, Waiter& waiter) {
  if (!event.exists()) return false;
  if (event.node() != self_.id) return remote_->remove_waiter(event, waiter);
  if (is_phase(event)) return phases_->remove_waiter(event, waiter);
  const Lock lock(*this, event);
  return lock && lock.slot_->waiters.remove(waiter);
}

void EventTable::refill(Cache& cache) {
  const MutexLock lock(free_slots_mutex_);
  if (free_slots_.empty()) {
    if (slots_.size() == max_slots)
      throw LimitError(fmt::format("at most {} events can be pending", max_slots));
    // Reserve room for every slot, so that returning slots later never allocates.
    free_slots_.reserve(std::bit_ceil(slots_.size() + Cache::batch));
    while (free_slots_.size() < Cache::batch) {
      free_slots_.push_back(
          &slots_.emplace_back(static_cast<std::uint32_t>(slots_.size()), base_generation_));
    }
    std::ranges::reverse(free_slots_);  // So that they are taken in order of address.
    origins_.keep_at_least(slots_.size());
  }
  std::copy(free_slots_.end() - Cache::batch, free_slots_.end(), cache.slots_.begin());
  free_slots_.resize(free_slots_.size() - Cache::batch);
  cache.count_ = Cache::batch;
  for (std::size_t i = 1; i <= Cache::lookahead; ++i)
    prefetch_for_writing(cache.slots_[Cache::batch - i], slot_bytes);
}

void EventTable::free_extra_slot(void* storage) {
  auto& thread = static_cast<EventThread&>(*current_thread);
  thread.events.return_to_cache(
      thread.slots, *reinterpret_cast<Slot*>(static_cast<std::byte*>(storage) - offsetof(Slot, storage)));
}

void EventTable::return_to_cache(Cache& cache, Slot& slot) {
  if (cache.count_ == cache.slots_.size()) {
    const MutexLock lock(free_slots_mutex_);
    free_slots_.insert(free_slots_.end(), cache.slots_.begin() + Cache::batch, cache.slots_.end());
    cache.count_ = Cache::batch;
  }
  cache.slots_[cache.count_++] = &slot;
}

bool EventTable::set_priority(EventId event, int priority) {
  if (state(event) != EventState::PENDING || is_phase(event)) return false;
  const Lock lock(*this, event);
  return lock && lock.producer().set_priority(priority);
}

}  // namespace debrief::detail

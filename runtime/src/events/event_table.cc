#include "events/event_table.h"

#include <debrief/profiling/detail/text.h>
#include <fmt/format.h>

#include <algorithm>

#include "cluster/remote.h"
#include "core/node.h"

namespace debrief::detail {
namespace {
// Each runtime numbers on from the one before, so that a handle kept from that one is refused, not mistaken.
constinit std::uint32_t next_base_generation = 0;
}  // namespace

EventTable::EventTable(Node& node)
    : node_(node), node_bits_(std::uint64_t{node.id} << node_shift), base_generation_(next_base_generation) {}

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

void EventTable::recycle(Cache& cache, Occupant& occupant) {
  const EventId event = occupant.event();
  std::destroy_at(&occupant);
  if (generation_of(event) != last_generation) keep(cache, slot_of(event));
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
  if (node_.is_foreign(event)) return remote::known_state(node_, event);
  if (is_phase(event)) return node_.barriers.state(event);
  throw UsageError(fmt::format("{} is not an event of this runtime", printed(event)));
}

bool EventTable::add_waiter(EventId event, Waiter& waiter) {
  if (event.node() != node_.id) return remote::add_waiter(node_, event, waiter);
  if (is_phase(event)) return node_.barriers.add_waiter(event, waiter);
  const Lock lock(*this, event);
  if (lock) lock.slot_->waiters.push(waiter);
  return static_cast<bool>(lock);
}

bool EventTable::remove_waiter(EventId event, Waiter& waiter) {
  if (!event.exists()) return false;
  if (event.node() != node_.id) return remote::remove_waiter(node_, event, waiter);
  if (is_phase(event)) return node_.barriers.remove_waiter(event, waiter);
  const Lock lock(*this, event);
  return lock && lock.slot_->waiters.remove(waiter);
}

void EventTable::refill(Cache& cache) {
  const std::lock_guard lock(depot_mutex_);
  if (depot_.empty()) {
    if (slots_.size() == max_slots)
      throw LimitError(fmt::format("at most {} events can be pending", max_slots));
    // Room for every slot, so that giving them back cannot fail.
    depot_.reserve(std::bit_ceil(slots_.size() + Cache::batch));
    while (depot_.size() < Cache::batch) {
      depot_.push_back(&slots_.emplace_back(static_cast<std::uint32_t>(slots_.size()), base_generation_));
    }
    std::ranges::reverse(depot_);  // To be used in order of address.
  }
  std::copy(depot_.end() - Cache::batch, depot_.end(), cache.slots_.begin());
  depot_.resize(depot_.size() - Cache::batch);
  cache.count_ = Cache::batch;
  for (std::size_t i = 1; i <= Cache::lookahead; ++i)
    prefetch_for_writing(cache.slots_[Cache::batch - i], slot_bytes);
}

void EventTable::keep_annex(void* storage) {
  ThreadState& thread = *ThreadState::current;
  thread.node.events.keep(
      thread.slots, *reinterpret_cast<Slot*>(static_cast<std::byte*>(storage) - offsetof(Slot, storage)));
}

void EventTable::keep(Cache& cache, Slot& slot) {
  if (cache.count_ == cache.slots_.size()) {
    const std::lock_guard lock(depot_mutex_);
    depot_.insert(depot_.end(), cache.slots_.begin() + Cache::batch, cache.slots_.end());
    cache.count_ = Cache::batch;
  }
  cache.slots_[cache.count_++] = &slot;
}

}  // namespace debrief::detail

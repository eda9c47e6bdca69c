#include "events/poison_set.h"

#include <bit>
#include <utility>

namespace debrief::detail {

void PoisonSet::insert(EventId event) {
  const std::lock_guard lock(mutex_);
  if (4 * ++count_ > 3 * table_.size()) {
    for (const EventId old : std::exchange(table_, std::vector<EventId>(2 * table_.size()))) {
      if (old.exists()) table_[place_of(old)] = old;
    }
  }
  table_[place_of(event)] = event;
}

bool PoisonSet::contains(EventId event) const {
  const std::lock_guard lock(mutex_);
  return table_[place_of(event)] == event;
}

std::size_t PoisonSet::place_of(EventId event) const {
  constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  const std::size_t mask = table_.size() - 1;
  std::size_t place = event.id * golden_ratio >> static_cast<unsigned>(std::countl_zero(mask));
  while (table_[place].exists() && table_[place] != event) place = (place + 1) & mask;
  return place;
}

}  // namespace debrief::detail

#pragma once

#include <random>

#include "analysis/profile.h"

/// Finds what an event stands for. It is a hash table of its own, since a standard one would take more memory
/// than the operations do.
class EventIndex {
 public:
  struct Entry {
    Key event = 0;
    Index node = none;
    Index operation = none;
  };

  explicit EventIndex(std::size_t most_events) : slots_(most_events + most_events / 3 + 1) {}

  /// Null if there is none.
  const Entry* find(Key event) const {
    const Entry& slot = slots_[place_of(event)];
    return slot.event != 0 ? &slot : nullptr;
  }
  /// Replaces any earlier entry.
  void add(const Entry& entry) { slots_[place_of(entry.event)] = entry; }

  /// For a pass over `rows` that has got to `index`: fetches ahead, as nearly every look-up misses the cache.
  template <class Row>
  [[gnu::always_inline]] void expect(const std::deque<Row>& rows, std::size_t index, Key Row::*event) const {
    constexpr std::size_t lead = 16;
    if (index + lead < rows.size()) __builtin_prefetch(&slots_[home_of(rows[index + lead].*event)]);
  }

 private:
  std::size_t home_of(Key event) const {
    const Key mixed = event * multiplier_;
    return ((mixed ^ mixed >> 32U) * multiplier_ >> 32U) * slots_.size() >> 32U;
  }
  std::size_t place_of(Key event) const {
    std::size_t place = home_of(event);
    while (slots_[place].event != 0 && slots_[place].event != event) {
      if (++place == slots_.size()) place = 0;
    }
    return place;
  }

  std::vector<Entry> slots_;
  const Key multiplier_ = 0x9e3779b97f4a7c15 + 2 * Key{std::random_device()()};  // No file can aim at it.
};

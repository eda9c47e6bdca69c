#pragma once

#include <debrief/analysis/profile.h>

#include <random>

namespace debrief::analysis {

/// Finds what an event stands for. It is a hash table of its own, since a standard one would take more memory
/// than the operations do.
class EventIndex {
 public:
  struct Entry {
    EventKey event = 0;
    Index moment = none;
    Index operation = none;
  };

  explicit EventIndex(std::size_t most_events) : slots_(most_events + most_events / 3 + 1) {}

  /// Null if there is none.
  const Entry* find(EventKey event) const {
    const Entry& slot = slots_[place_of(event)];
    return slot.event != 0 ? &slot : nullptr;
  }
  /// Replaces any earlier entry.
  void add(const Entry& entry) { slots_[place_of(entry.event)] = entry; }

  /// For a pass over `rows` that has got to `index`: fetches the slot of a later row, since nearly every
  /// look-up would miss the cache.
  template <class Row>
  [[gnu::always_inline]] void prefetch(const std::deque<Row>& rows, std::size_t index,
                                       EventKey Row::*event) const {
    constexpr std::size_t lead = 16;
    if (index + lead < rows.size()) __builtin_prefetch(&slots_[home_of(rows[index + lead].*event)]);
  }

 private:
  std::size_t home_of(EventKey event) const {
    const EventKey mixed = event * multiplier_;
    return ((mixed ^ mixed >> 32U) * multiplier_ >> 32U) * slots_.size() >> 32U;
  }
  std::size_t place_of(EventKey event) const {
    std::size_t place = home_of(event);
    while (slots_[place].event != 0 && slots_[place].event != event) {
      if (++place == slots_.size()) place = 0;
    }
    return place;
  }

  std::vector<Entry> slots_;
  /// Random, so that no file can be made whose events all collide.
  const EventKey multiplier_ = 0x9e3779b97f4a7c15 + 2 * EventKey{std::random_device()()};
};

}  // namespace debrief::analysis

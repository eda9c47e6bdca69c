#pragma once

#include <bit>
#include <random>

#include "graph/dependency_tables.h"

namespace debrief::analysis {

/// Finds what an event stands for. It is a hash table of its own, since a standard one would take more memory
/// than the operations do. A slot has only the number of an entry, and in its other bits a part of the hash.
class EventIndex {
 public:
  struct Entry {
    detail::Moment moment = none;
    Index operation = none;
  };

  /// There must be fewer than 2^31 events.
  EventIndex(const OperationRows& operations, std::size_t most_events)
      : operations_(operations),
        slots_(most_events + most_events / 2 + 1),
        number_mask_(static_cast<Slot>(std::bit_ceil(2 * most_events + 1) - 1)) {}

  std::optional<Entry> find(EventKey event) const {
    const std::size_t number = slots_[place_of(event)] & number_mask_;
    if (number == 0) return std::nullopt;
    if (number > operations_.size()) return joins_[number - operations_.size() - 1].second;
    const auto operation = static_cast<Index>(number - 1);
    return Entry{detail::complete_moment(operation), operation};
  }
  /// The event of this operation stands for its completion. These two replace any earlier entry.
  void add_completion(Index operation) { add(operations_[operation].event, operation + 1); }
  void add_join(EventKey event, Entry entry) {
    joins_.emplace_back(event, entry);
    add(event, static_cast<Slot>(operations_.size() + joins_.size()));
  }

  /// For a pass over `rows` that has got to `index`: fetches the slot of a later row, since nearly every
  /// look-up would miss the cache.
  template <auto Event, class Rows>
  [[gnu::always_inline]] void prefetch(const Rows& rows, std::size_t index) const {
    constexpr std::size_t lead = 16;
    if (index + lead < rows.size()) __builtin_prefetch(&slots_[home_of(hash_of(rows[index + lead].*Event))]);
  }

 private:
  /// Entries count from one: first the operations, and then the joins.
  using Slot = std::uint32_t;

  std::uint64_t hash_of(EventKey event) const {
    const EventKey mixed = event * multiplier_;
    return (mixed ^ mixed >> 32U) * multiplier_;
  }
  std::size_t home_of(std::uint64_t hash) const { return (hash >> 32U) * slots_.size() >> 32U; }
  Slot mark_of(std::uint64_t hash) const { return static_cast<Slot>(hash) & ~number_mask_; }
  EventKey event_of(std::size_t number) const {
    return number > operations_.size() ? joins_[number - operations_.size() - 1].first
                                       : operations_[number - 1].event;
  }
  std::size_t place_of(EventKey event) const {
    const std::uint64_t hash = hash_of(event);
    for (std::size_t place = home_of(hash);; place = place + 1 != slots_.size() ? place + 1 : 0) {
      const Slot slot = slots_[place];
      if (slot == 0 || ((slot & ~number_mask_) == mark_of(hash) && event_of(slot & number_mask_) == event))
        return place;
    }
  }
  void add(EventKey event, Slot number) { slots_[place_of(event)] = mark_of(hash_of(event)) | number; }

  const OperationRows& operations_;
  std::deque<std::pair<EventKey, Entry>> joins_;
  std::vector<Slot> slots_;
  const Slot number_mask_;
  /// Random, so that no file can be made whose events all collide.
  const EventKey multiplier_ = 0x9e3779b97f4a7c15 + 2 * EventKey{std::random_device()()};
};

}  // namespace debrief::analysis

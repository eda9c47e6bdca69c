#pragma once

#include <debrief/analysis/profile.h>

namespace debrief::analysis::detail {

/// The steps of a simulation that are to come: by their `time`, then by their `type`, which is below 16, and
/// then in the order in which they were pushed. Steps stay where they are put, and the heap moves only their
/// keys, which makes it much faster than a `std::priority_queue` of them.
template <class Step>
class Agenda {
 public:
  bool empty() const { return heap_.empty(); }

  void push(const Step& step) {
    if (free_.empty()) grow();
    const Index slot = free_.back();
    free_.pop_back();
    steps_[slot] = step;
    heap_.emplace_back();
    lift(heap_.size() - 1, {step.time, std::uint64_t{step.type} << 60U | ++serial_, slot});
  }

  /// The step is valid until the next `push`.
  const Step& pop() {
    const Index slot = heap_.front().slot;
    const std::size_t last = heap_.size() - 1;
    std::size_t hole = 0;
    for (std::size_t child = 1; child < last; child = 2 * hole + 1) {
      if (child + 1 < last && heap_[child].follows(heap_[child + 1])) ++child;
      move(heap_[child], hole);
      hole = child;
    }
    if (last != 0) lift(hole, {heap_[last].time, heap_[last].order, heap_[last].slot});
    heap_.pop_back();
    free_.push_back(slot);
    return steps_[slot];
  }

 private:
  struct Key {
    bool follows(const Key& other) const {
      return time != other.time ? time > other.time : order > other.order;
    }

    double time;
    std::uint64_t order;
    Index slot;
  };

  [[gnu::noinline]] void grow() {
    free_.push_back(static_cast<Index>(steps_.size()));
    steps_.emplace_back();
  }
  /// Member by member, since a wider load of what has just been stored would stall.
  void move(const Key& key, std::size_t place) {
    heap_[place].time = key.time;
    heap_[place].order = key.order;
    heap_[place].slot = key.slot;
  }
  void lift(std::size_t hole, const Key& key) {
    for (; hole != 0 && heap_[(hole - 1) / 2].follows(key); hole = (hole - 1) / 2)
      move(heap_[(hole - 1) / 2], hole);
    move(key, hole);
  }

  std::vector<Key> heap_;
  std::vector<Step> steps_;
  std::vector<Index> free_;
  std::uint64_t serial_ = 0;
};

}  // namespace debrief::analysis::detail

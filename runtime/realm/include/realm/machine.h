#pragma once

#include <realm/memory.h>
#include <realm/processor.h>

#include <algorithm>
#include <iterator>
#include <memory>
#include <utility>

#pragma GCC visibility push(default)

namespace debrief::detail::realm::queries {

template <class T>
concept Place = std::derived_from<T, Realm::Processor> || std::same_as<T, Realm::Memory>;

/// Iterates over a query's results. It shares the list, so it may outlive the query. It converts to false at
/// the end.
template <class Thing>
class Iterator {
 public:
  using iterator_category = std::input_iterator_tag;
  using value_type = Thing;
  using difference_type = std::ptrdiff_t;
  using pointer = const Thing*;
  using reference = const Thing&;

  Iterator() = default;
  explicit Iterator(std::shared_ptr<const std::vector<Thing>> things) : things_(std::move(things)) {
    ++*this;
  }

  /// At the end, returns a handle for which `exists()` is false.
  reference operator*() const { return current_; }
  pointer operator->() const { return &current_; }
  Iterator& operator++() {
    current_ = things_ && next_ < things_->size() ? (*things_)[next_++] : Thing();
    return *this;
  }
  Iterator operator++(int) { return std::exchange(*this, ++Iterator(*this)); }
  bool operator==(const Iterator& other) const { return current_ == other.current_; }
  operator bool() const { return current_.exists(); }

 private:
  std::shared_ptr<const std::vector<Thing>> things_;
  std::size_t next_ = 0;
  Thing current_{};
};

/// Defines a filter that keeps each `thing` for which `condition` holds. The filter returns the query. A
/// temporary is returned by value, because a reference would dangle in a range-based `for` loop.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of a declaration.
#define DEBRIEF_DETAIL_FILTER(Query, name, parameters, condition)    \
  Query& name parameters& {                                          \
    return this->keep([&](const auto& thing) { return condition; }); \
  }                                                                  \
  Query name parameters&& {                                          \
    return this->keep([&](const auto& thing) { return condition; }); \
  }
// NOLINTEND(bugprone-macro-parentheses)

/// The argument of an affinity filter: either a processor or a memory.
struct Near {
  template <Place Other>
  Near(Other other)
      : id(other.id), is_memory(std::same_as<Other, Realm::Memory>), address_space(other.address_space()) {}
  bool shares_node_with(Near other) const { return id != 0 && other.address_space == address_space; }
  /// Returns 2 for a GPU and its own memory, 0 for any other processor and that memory, 0 across nodes, and
  /// otherwise 1.
  int affinity_to(Near other) const;

  realm_id_t id;
  bool is_memory;
  Realm::AddressSpace address_space;
};

Realm::AddressSpace local_address_space();
std::size_t random_below(std::size_t bound);

/// The processors or memories that have passed the filters so far, in order of id. The affinity filters
/// ignore their weights and bounds.
template <class Derived, class Thing>
class Query {
 public:
  using iterator = Iterator<Thing>;

  DEBRIEF_DETAIL_FILTER(Derived, only_kind, (typename Thing::Kind kind), thing.kind() == kind)
  DEBRIEF_DETAIL_FILTER(Derived, local_address_space, (),
                        thing.address_space() == queries::local_address_space())
  DEBRIEF_DETAIL_FILTER(Derived, same_address_space_as, (Near other), other.shares_node_with(thing))
  DEBRIEF_DETAIL_FILTER(Derived, has_affinity_to,
                        (Near other, unsigned /*min_bandwidth*/ = 0, unsigned /*max_latency*/ = 0),
                        other.affinity_to(thing) > 0)
  DEBRIEF_DETAIL_FILTER(Derived, best_affinity_to,
                        (Near other, int /*bandwidth_weight*/ = 1, int /*latency_weight*/ = 0),
                        other.affinity_to(thing) == best_affinity(other))

  /// If there is no such result, `first`, `next` and `random` return a handle for which `exists()` is false.
  Thing first() const { return *begin(); }
  Thing next(Thing after) const {
    const auto found = std::upper_bound(things_->begin(), things_->end(), after);
    return found == things_->end() ? Thing() : *found;
  }
  Thing random() const { return things_->empty() ? Thing() : (*things_)[random_below(count())]; }

  std::size_t count() const { return things_->size(); }
  iterator begin() const { return iterator(things_); }
  iterator end() const { return {}; }
  bool operator==(const Query& other) const { return *things_ == *other.things_; }

 protected:
  explicit Query(const std::set<Thing>& all)
      : things_(std::make_shared<std::vector<Thing>>(all.begin(), all.end())) {}
  // Copy only: a move would leave the source without a list.
  Query(const Query&) = default;
  Query& operator=(const Query&) = default;
  ~Query() = default;

  template <class Condition>
  Derived& keep(Condition condition) {
    auto kept = std::make_shared<std::vector<Thing>>();
    std::copy_if(things_->begin(), things_->end(), std::back_inserter(*kept), condition);
    things_ = std::move(kept);
    return static_cast<Derived&>(*this);
  }

 private:
  int best_affinity(Near other) const {
    int best = 1;
    for (const Thing thing : *things_) best = std::max(best, other.affinity_to(thing));
    return best;
  }

  std::shared_ptr<const std::vector<Thing>> things_;
};

}  // namespace debrief::detail::realm::queries

namespace Realm {

class Machine {
 public:
  class ProcessorQuery;
  class MemoryQuery;

  class MachineUpdateSubscriber {
   public:
    enum UpdateType { THING_ADDED, THING_REMOVED, THING_UPDATED };

    virtual ~MachineUpdateSubscriber() = default;
    virtual void processor_updated(Processor processor, UpdateType type, const void* payload,
                                   std::size_t payload_size) = 0;
    virtual void memory_updated(Memory memory, UpdateType type, const void* payload,
                                std::size_t payload_size) = 0;
  };

  static Machine get_machine() { return {}; }

  /// Adds the job's processors to the set, except for groups, channels and the processors of lost nodes.
  void get_all_processors(std::set<Processor>& processors) const;
  /// Adds the job's memories to the set, except for those of lost nodes.
  void get_all_memories(std::set<Memory>& memories) const;
  std::size_t get_address_space_count() const;

  /// When a node is lost, each subscriber is told that its processors and memories have been removed. The
  /// calls run on the utility processor, and must not wait.
  void add_subscription(MachineUpdateSubscriber* subscriber) const;
  /// After this returns, the subscriber is not called again.
  void remove_subscription(MachineUpdateSubscriber* subscriber) const;
};

class Machine::ProcessorQuery : public debrief::detail::realm::queries::Query<ProcessorQuery, Processor> {
 public:
  ProcessorQuery(const Machine& machine);
};

class Machine::MemoryQuery : public debrief::detail::realm::queries::Query<MemoryQuery, Memory> {
 public:
  MemoryQuery(const Machine& machine);

  DEBRIEF_DETAIL_FILTER(MemoryQuery, has_capacity, (std::size_t min_bytes), thing.capacity() >= min_bytes)
};

}  // namespace Realm

#undef DEBRIEF_DETAIL_FILTER

#pragma GCC visibility pop

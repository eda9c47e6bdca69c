#pragma once

#include <bit>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

namespace debrief::detail {

/// A hash table for entries that come and go with each operation. It reuses their memory, because one thread
/// adds an entry and another erases it, and `malloc` would make the two contend. An entry never moves.
template <class T>
class IdTable {
 public:
  /// Null if there is none.
  T* find(std::uint64_t id) {
    Node* const node = size_ != 0 ? link_to(id).get() : nullptr;
    return node != nullptr ? &*node->value : nullptr;
  }

  /// The id must not be in the table.
  template <class... Arguments>
  T& emplace(std::uint64_t id, Arguments&&... arguments) {
    if (size_ == buckets_.size()) grow();
    if (spare_.empty()) spare_.push_back(std::make_unique<Node>());
    T& value = spare_.back()->value.emplace(std::forward<Arguments>(arguments)...);
    spare_.back()->id = id;
    insert(std::move(spare_.back()));
    spare_.pop_back();
    ++size_;
    return value;
  }

  /// Does nothing if there is no such entry.
  void erase(std::uint64_t id) {
    if (size_ == 0) return;
    Link& link = link_to(id);
    if (!link) return;
    Link node = std::move(link);
    link = std::move(node->next);
    node->value.reset();
    if (spare_.size() < most_spare) spare_.push_back(std::move(node));
    if (--size_ == 0 && buckets_.size() > most_spare) buckets_ = std::vector<Link>();
  }

  /// Calls `visit(id, const T&)` for each entry.
  template <class Visit>
  void for_each(Visit&& visit) const {
    for (const Link& first : buckets_) {
      for (const Node* node = first.get(); node != nullptr; node = node->next.get())
        visit(node->id, *node->value);
    }
  }

 private:
  struct Node;
  using Link = std::unique_ptr<Node>;
  struct Node {
    std::uint64_t id = 0;
    Link next;
    std::optional<T> value;
  };

  /// How many nodes and buckets are kept after a burst.
  static constexpr std::size_t most_spare = 2048;

  Link& bucket_of(std::uint64_t id) {
    constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    return buckets_[id * golden_ratio >> (64 - std::countr_zero(buckets_.size()))];
  }
  /// The link to the node with that id, or the null one at the end of its bucket.
  Link& link_to(std::uint64_t id) {
    Link* link = &bucket_of(id);
    while (*link && (*link)->id != id) link = &(*link)->next;
    return *link;
  }
  void insert(Link node) {
    Link& first = bucket_of(node->id);
    node->next = std::move(first);
    first = std::move(node);
  }
  void grow() {
    for (Link& first : std::exchange(buckets_, std::vector<Link>(size_ != 0 ? 2 * size_ : 16))) {
      while (Link node = std::move(first)) {
        first = std::move(node->next);
        insert(std::move(node));
      }
    }
  }

  std::vector<Link> buckets_;  // Their number is zero, or a power of two.
  std::vector<Link> spare_;
  std::size_t size_ = 0;
};

}  // namespace debrief::detail

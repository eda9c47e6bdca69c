#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <memory>

namespace debrief::detail {

/// A growing array whose elements never move. Any thread may use the elements below `size()` without a lock,
/// while one thread at a time appends. Each new segment doubles the capacity. The first `FirstLength`
/// elements are the quickest to reach.
template <class T, std::size_t FirstLength = 32>
class StableArray {
 public:
  StableArray() = default;
  StableArray(const StableArray&) = delete;
  StableArray& operator=(const StableArray&) = delete;
  ~StableArray() {
    for (std::size_t i = size(); i-- > 0;) std::destroy_at(&(*this)[i]);
    for (std::size_t segment = 0; segments_[segment] != nullptr; ++segment) {
      std::allocator<T>().deallocate(segments_[segment], length_of(segment));
    }
  }

  std::size_t size() const { return size_.load(std::memory_order_acquire); }
  T& operator[](std::size_t index) const { return *address_of(index); }

  template <class... Arguments>
  T& emplace_back(Arguments&&... arguments) {
    const std::size_t index = size();
    const std::size_t segment = segment_of(index);
    if (segments_[segment] == nullptr) segments_[segment] = std::allocator<T>().allocate(length_of(segment));
    T* element = std::construct_at(address_of(index), std::forward<Arguments>(arguments)...);
    size_.store(index + 1, std::memory_order_release);
    return *element;
  }

  /// Visits the elements in order, including those that are appended meanwhile.
  template <class Function>
  void for_each(Function&& function) const {
    for (std::size_t i = 0; i < size(); ++i) function((*this)[i]);
  }

 private:
  static std::size_t segment_of(std::size_t index) { return std::bit_width(index / FirstLength); }
  static std::size_t length_of(std::size_t segment) {
    return FirstLength << (segment == 0 ? 0 : segment - 1);
  }
  T* address_of(std::size_t index) const {
    if (index < FirstLength) [[likely]]
      return segments_[0] + index;
    const std::size_t segment = segment_of(index);
    return segments_[segment] + (index - length_of(segment));
  }

  std::atomic<std::size_t> size_{0};
  std::array<T*, 40> segments_{};
};

}  // namespace debrief::detail

#pragma once

#include <cstdint>
#include <mutex>

#include "core/stable_array.h"

namespace debrief::detail {

/// Gives things numbers, and finds them again without a lock. Each runtime numbers on from the one before, so
/// that an id kept from that one is refused, not mistaken. Zero is never issued. Thread-safe.
template <class T>
class Registry {
 public:
  Registry() = default;
  ~Registry() { next_first_id_ = first_id_ + static_cast<std::uint32_t>(entries_.size()); }

  template <class... Arguments>
  std::uint32_t add(Arguments&&... arguments) {
    const std::lock_guard lock(mutex_);
    const std::uint32_t id = first_id_ + static_cast<std::uint32_t>(entries_.size());
    entries_.emplace_back(std::forward<Arguments>(arguments)...);
    return id;
  }

  T* find(std::uint32_t id) const {
    return id - first_id_ < entries_.size() ? &entries_[id - first_id_] : nullptr;
  }

  template <class Function>
  void for_each(Function&& function) const {
    entries_.for_each(function);
  }

 private:
  static inline constinit std::uint32_t next_first_id_ = 1;

  const std::uint32_t first_id_ = next_first_id_;
  std::mutex mutex_;
  StableArray<T> entries_;
};

}  // namespace debrief::detail

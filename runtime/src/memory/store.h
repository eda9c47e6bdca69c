#pragma once

#include <mutex>
#include <unordered_map>

#include "core/mapping.h"
#include "memory/instance.h"

namespace debrief::detail {

/// What a memory handle names.
struct Store {
  Store(MemoryId memory, std::size_t capacity)
      : id(memory), pages(capacity, Mapping::DATA), allocator(capacity) {}

  const MemoryId id;
  const Mapping pages;
  std::mutex mutex;  ///< Guards the rest, and the state of every instance in this memory.
  Allocator allocator;
  std::unordered_map<std::uint64_t, Instance> instances;  ///< By id. Each removes itself.
};

}  // namespace debrief::detail

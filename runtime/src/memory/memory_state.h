#pragma once

#include <mutex>
#include <unordered_map>

#include "base/mapping.h"
#include "memory/instance.h"

namespace debrief::detail {

/// What a memory handle names.
struct MemoryState {
  MemoryState(MemoryId memory, std::size_t capacity, Device* its_device)
      : id(memory), device(its_device), pages(capacity, Mapping::DATA), allocator(capacity) {}

  std::size_t capacity() const { return pages.bytes().size(); }
/// Takes the lock.
std::size_t used() {
const std::lock_guard lock(mutex);
return allocator.used();
}

const MemoryId id;
  Device* const device;  ///< Null for a system memory.
  /// For a GPU's memory they are never touched, and only give its instances addresses to reckon with.
  const Mapping pages;
  std::mutex mutex;  ///< Guards the rest, and the state of every instance in this memory.
  Allocator allocator;
  std::unordered_map<std::uint64_t, Instance> instances;  ///< By id. Each removes itself.
};

/// Returns the new instance and its ready event. `external` is the client's buffer, if it wraps one.
std::pair<InstanceId, Event> launch_instance(const Launch& launch, MemoryState& store, Placement&& placement,
                                             std::optional<std::byte*> external);

}  // namespace debrief::detail

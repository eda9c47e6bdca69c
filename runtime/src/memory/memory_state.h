#pragma once

#include <debrief/profiling/mutex.h>

#include <unordered_map>

#include "base/mapping.h"
#include "gpu/device.h"
#include "memory/instance.h"

namespace debrief::detail {

/// The state behind a `Memory`: its pages, its allocator and its instances.
struct MemoryState {
  MemoryState(MemoryId memory, std::size_t capacity, Device* its_device)
      : id(memory), device(its_device), pages(capacity, Mapping::DATA), allocator(capacity) {}

  std::size_t capacity() const { return pages.bytes().size(); }
  /// What an instance of that size takes of the capacity. That is also what aligns the next one.
  std::size_t room_for(std::size_t bytes) const {
    return device != nullptr ? in_gpu_granules(bytes) : (bytes + granule - 1) / granule * granule;
  }
  /// Takes the lock.
  std::size_t used() {
    const MutexLock lock(mutex);
    return allocator.used();
  }

  const MemoryId id;
  Device* const device;  ///< Null for a system memory.
  /// For a GPU's memory the pages are never touched. They only give each instance a distinct address range.
  const Mapping pages;
  /// Set if a GPU's driver has locked the pages in memory, before anything used them.
  std::shared_ptr<void> page_lock;
  Mutex mutex;  ///< Also guards the state of every instance in this memory.
  Allocator allocator DEBRIEF_GUARDED_BY(mutex);
  /// By id. Each instance erases itself.
  std::unordered_map<std::uint64_t, Instance> instances DEBRIEF_GUARDED_BY(mutex);
};

/// Creates an instance, and returns it with its ready event. `external` is the client's buffer, if the
/// instance wraps one.
std::pair<InstanceId, Event> launch_instance(const Launch& launch, MemoryState& store, Placement&& placement,
                                             std::optional<std::byte*> external);

}  // namespace debrief::detail

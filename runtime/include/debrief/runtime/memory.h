#pragma once

#include <debrief/runtime/layout.h>
#include <debrief/runtime/processor.h>

#pragma GCC visibility push(default)

namespace debrief {

class RegionInstance;

namespace detail {
/// `Memory::create_instance`, with the instance's ready event. By the time that a second call could ask for
/// it, a callback may have destroyed the instance.
std::pair<InstanceId, Event> create_instance(MemoryId memory, std::string_view name,
                                             const InstanceLayout& layout, const LaunchOptions& options);
}  // namespace detail

/// A fixed amount of storage for instances. A handle can be copied anywhere and used from any thread; a call
/// throws `UsageError` if the runtime has no such memory.
class Memory : public MemoryId {
 public:
  constexpr Memory() = default;
  constexpr Memory(MemoryId memory) : MemoryId(memory) {}

  std::size_t capacity() const;
  /// The bytes that instances occupy now, each rounded up to a multiple of 32.
  std::size_t used() const;

  /// Asks for an uninitialised instance once `options.after` has triggered; the priority has no effect.
  /// Running out of room throws nothing, but poisons `ready()`. The handle must be destroyed even then.
  /// Refuses what `Processor::spawn` does, and a bad layout.
  RegionInstance create_instance(std::string_view name, const InstanceLayout& layout,
                                 const LaunchOptions& options = {}) const;
  /// The same over the caller's buffer, which must outlive the instance and takes none of the capacity.
  /// Throws `UsageError` if it is too small for the layout or not aligned for its fields, or if this is a
  /// GPU's memory.
  RegionInstance wrap_instance(std::string_view name, const InstanceLayout& layout,
                               std::span<std::byte> buffer, const LaunchOptions& options = {}) const;
};

/// Fields over a rectangle, in one contiguous range of a memory. A handle can be copied anywhere and used
/// from any thread; a call throws `UsageError` once the instance has been destroyed.
class RegionInstance : public InstanceId {
 public:
  constexpr RegionInstance() = default;
  constexpr RegionInstance(InstanceId instance) : InstanceId(instance) {}

  /// Triggers when the instance has its storage, and is poisoned if it never will.
  Event ready() const;
  /// This one is read from the handle, so it also answers for an instance that is gone.
  Memory memory() const;
  InstanceLayout layout() const;

  /// Frees the instance when `after` has triggered and it is no longer waiting for storage; transfers that
  /// are ready by then keep the storage until they end. From now on its room can be promised to others. One
  /// that `after` depends on does not get it: that one fails, unless it can have other room. If `after` is
  /// poisoned the instance stays, and can be destroyed again; otherwise a second call throws `UsageError`.
  void destroy(Event after = {}) const;
};

}  // namespace debrief

#pragma GCC visibility pop

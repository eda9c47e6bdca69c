/// @file
/// Memories, and the instances that hold data in them.
///
///     RegionInstance grid =
///         runtime.memory().create_instance("grid", {Rect::of_size(512), {Field::of<double>(0)}});
///     Event written = runtime.cpus().spawn(
///         "write", [grid] { AffineAccessor<double>(grid, 0)[7] = 1.0; }, {.after = grid.ready()});
///     grid.destroy(written);
#pragma once

#include <debrief/runtime/layout.h>
#include <debrief/runtime/processor.h>

#pragma GCC visibility push(default)

namespace debrief {

class RegionInstance;

namespace detail {
/// Like `Memory::create_instance`, but also returns the ready event. A separate call of `ready()` could come
/// too late, since a callback may have destroyed the instance by then.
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
  /// The bytes that instances occupy now, each rounded up to a multiple of 32, or of 256 on a GPU.
  std::size_t used() const;

  /// Creates an uninitialised instance, whose storage is allocated once `options.after` has triggered.
  /// `options.priority` has no effect. If there is no room, nothing is thrown: `ready()` is poisoned, and the
  /// instance must still be destroyed. Throws `UsageError` for a bad layout, and for options that
  /// `Processor::spawn` would refuse.
  RegionInstance create_instance(std::string_view name, const InstanceLayout& layout,
                                 const LaunchOptions& options = {}) const;
  /// Like `create_instance`, but the storage is the caller's buffer, which must outlive the instance and does
  /// not count against the capacity. Throws `UsageError` if the buffer is too small for the layout or not
  /// aligned for its fields, or if this is a GPU's memory.
  RegionInstance wrap_instance(std::string_view name, const InstanceLayout& layout,
                               std::span<std::byte> buffer, const LaunchOptions& options = {}) const;
};

/// An instance: the values of some fields for each point of a rectangle, stored in one contiguous range of a
/// memory. A handle can be copied anywhere and used from any thread; a call throws `UsageError` once the
/// instance has been destroyed.
class RegionInstance : public InstanceId {
 public:
  constexpr RegionInstance() = default;
  constexpr RegionInstance(InstanceId instance) : InstanceId(instance) {}

  /// Returns an event that triggers when the instance has its storage, and is poisoned if it never will.
  Event ready() const;
  /// Returns the instance's memory. That is part of the handle, so this works even after `destroy`.
  Memory memory() const;
  InstanceLayout layout() const;

  /// Frees the instance once `after` has triggered and the instance is no longer waiting for storage.
  /// Transfers that are ready by then keep the storage until they end.
  ///
  /// From this call on, the space can be promised to new instances that do not fit yet. If `after` depends on
  /// such an instance, that instance must find other space, or it fails.
  ///
  /// If `after` is poisoned, the instance stays and can be destroyed again. Otherwise a second call throws
  /// `UsageError`.
  void destroy(Precondition after = {}) const;
};

}  // namespace debrief

#pragma GCC visibility pop

#pragma once

#include <debrief/profiling/mutex.h>
#include <debrief/runtime/config.h>
#include <debrief/runtime/memory.h>

#include <functional>
#include <memory>
#include <mutex>

#include "base/node_rank.h"
#include "base/stable_array.h"

namespace debrief::detail {

class Device;
class Gpus;
class Instance;
class Propagation;
struct EventThread;
struct MemoryState;

/// The memory that holds an instance of any node, decoded from the instance's id.
MemoryId memory_of(InstanceId id);

/// An instance and the lock on its memory. Empty if the instance was not found.
struct LockedInstance {
  explicit operator bool() const { return instance != nullptr; }
  Instance* operator->() const { return instance; }

  std::unique_lock<std::mutex> lock{};  // Not a `MutexLock`, which cannot be moved.
  Instance* instance = nullptr;
};

/// A node's memories and instances, by their ids. An instance's id holds the kind and the index of its
/// memory. Thread-safe.
class Memories {
 public:
  Memories(NodeRank self, const Config& config, Gpus& gpus);
  ~Memories();

  /// Throws `UsageError` for an invalid capacity, and `LimitError` if there are too many memories or the
  /// system refuses the address space.
  Memory add(std::size_t capacity, Device* device = nullptr);
  std::vector<Memory> all() const;
  /// Both forms of `at` throw `UsageError` if this node has no such object.
  MemoryState& at(MemoryId id) const;
  LockedInstance at(InstanceId id) const;
  /// The result is empty if this node has no such instance, or it has been destroyed.
  LockedInstance find(InstanceId id) const;
  /// `RegionInstance::destroy` for an instance of this node.
  void destroy(InstanceId id, Event after, EventThread& thread) const;
  /// Says why `find` found nothing.
  std::string describe_missing(InstanceId id) const;

  /// A sentence for each instance that is waiting for its storage, oldest first, up to `limit`.
  std::vector<std::string> describe_waiting(std::size_t limit) const;
  /// Breaks the cycles in which an instance was promised room from a destruction that waits for that
  /// instance. It plans other room if it can, and otherwise fails the instance. Returns how many failed;
  /// others may become ready. Call it when the node is making no progress.
  ///
  /// `depends` says whether `destroy_after` waits for `ready`. It is called with the memory locked, and often
  /// with the same `ready`.
  std::size_t fail_circular_promises(const std::function<bool(EventId ready, EventId destroy_after)>& depends,
                                     Propagation& propagation) const;
  /// Settles the requests of every instance that still exists.
  void answer_for_shutdown() const;

 private:
  using MemoryStates = StableArray<std::unique_ptr<MemoryState>>;

  MemoryState* find(MemoryId id) const;
  template <class Function>
  void for_each(Function&& function) const {
    const auto visit = [&](const std::unique_ptr<MemoryState>& store) { function(*store); };
    system_stores_.for_each(visit);
    gpu_stores_.for_each(visit);
  }

  const NodeRank self_;
  Gpus& gpus_;
  Mutex append_mutex_;  // Serializes appends to the two arrays. Reading them needs no lock.
  MemoryStates system_stores_;
  MemoryStates gpu_stores_;
};

}  // namespace debrief::detail

#pragma once

#include <debrief/runtime/config.h>
#include <debrief/runtime/memory.h>

#include <functional>
#include <memory>
#include <mutex>

#include "base/stable_array.h"
#include "base/node_rank.h"

namespace debrief::detail {

class Device;
class Gpus;
class Instance;
class Propagation;
struct EventThread;
struct MemoryState;

/// The memory that an instance is in, on whichever node. Its id says that.
MemoryId memory_of(InstanceId id);

/// An instance, with its memory locked; or nothing.
struct LockedInstance {
  explicit operator bool() const { return instance != nullptr; }
  Instance* operator->() const { return instance; }

  std::unique_lock<std::mutex> lock{};
  Instance* instance = nullptr;
};

/// A node's memories and instances, by their ids. An instance's id holds the kind and the index of its
/// memory. Thread-safe.
class Memories {
 public:
  Memories(NodeRank self, const Config& config, const Gpus& gpus);
  ~Memories();

  /// Throws `UsageError` for a capacity that is out of range, or that the system refuses.
  Memory add(std::size_t capacity, Device* device = nullptr);
  std::vector<Memory> all() const;
  /// These two throw `UsageError` if there is none.
  MemoryState& at(MemoryId id) const;
  LockedInstance at(InstanceId id) const;
  LockedInstance find(InstanceId id) const;
/// `RegionInstance::destroy` for an instance of this node.
void destroy(InstanceId id, Event after, EventThread& thread) const;
  std::string describe_missing(InstanceId id) const;

  /// A sentence for each instance that is waiting for its storage, oldest first, up to `limit`.
  std::vector<std::string> describe_waiting(std::size_t limit) const;
  /// For a quiet node. Where room was promised from a destruction whose precondition `depends` on the
  /// promised instance's ready event, it plans other room, or else fails that instance. Returns how many
  /// failed; others may become ready. `depends` is called with the memory locked, and often for the same
  /// `ready`.
  std::size_t fail_circular_promises(const std::function<bool(EventId ready, EventId destroy_after)>& depends,
                                     Propagation& propagation) const;
  /// Settles the requests of every instance that still exists.
  void answer_for_shutdown() const;

 private:
  using MemoryStates = StableArray<std::unique_ptr<MemoryState>>;

  MemoryState* find(MemoryId id) const;
  template <class Function>
  void for_each(Function&& function) const {
    system_stores_.for_each(function);
    gpu_stores_.for_each(function);
  }

  const NodeRank self_;
  std::mutex append_mutex_;
  MemoryStates system_stores_;
  MemoryStates gpu_stores_;
};

}  // namespace debrief::detail

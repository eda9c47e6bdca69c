#pragma once

#include <debrief/runtime/memory.h>

#include <memory>
#include <mutex>

#include "core/stable_array.h"

namespace debrief::detail {

class Instance;
struct Store;

/// An instance, with its memory locked; or nothing.
struct LockedInstance {
  explicit operator bool() const { return instance != nullptr; }
  Instance* operator->() const { return instance; }

  std::unique_lock<std::mutex> lock{};
  Instance* instance = nullptr;
};

/// A node's memories and instances, by their ids. An instance's id holds the index of its memory.
/// Thread-safe.
class Memories {
 public:
  Memories(NodeId node, std::size_t first_capacity);
  ~Memories();

  /// Throws `UsageError` for a capacity that is out of range, or that the system refuses.
  Memory add(std::size_t capacity);
  std::vector<Memory> all() const;
  /// These two throw `UsageError` if there is none.
  Store& at(MemoryId id) const;
  LockedInstance at(InstanceId id) const;
  LockedInstance find(InstanceId id) const;
  static std::string describe_missing(InstanceId id);

  /// A sentence for each instance that is waiting for its storage, oldest first, up to `limit`.
  std::vector<std::string> describe_waiting(std::size_t limit) const;
  /// Settles the requests of every instance that still exists.
  void answer_for_shutdown() const;

 private:
  const NodeId node_;
  std::mutex append_mutex_;
  StableArray<std::unique_ptr<Store>> stores_;
};

}  // namespace debrief::detail

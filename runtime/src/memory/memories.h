#pragma once

#include <debrief/runtime/memory.h>

#include <memory>
#include <mutex>
#include <unordered_map>

namespace debrief::detail {

class Instance;
struct Store;

/// A node's memories and instances, by their ids. Thread-safe; a memory's lock is taken before this one.
class Memories {
 public:
  Memories(NodeId node, std::size_t first_capacity);
  ~Memories();

  /// Throws `UsageError` for a capacity that is out of range, or that the system refuses.
  Memory add(std::size_t capacity);
  std::vector<Memory> all() const;
  /// These two throw `UsageError` if there is none.
  Store& find(MemoryId id) const;
  std::shared_ptr<Instance> find(InstanceId id) const;

  InstanceId next_instance_id() const;
  void remember(std::shared_ptr<Instance> instance);
  void forget(InstanceId id);

  /// Settles the requests of every instance that still exists.
  void answer_for_shutdown() const;

 private:
  const NodeId node_;
  mutable std::mutex mutex_;
  std::vector<std::unique_ptr<Store>> stores_;
  std::unordered_map<std::uint64_t, std::shared_ptr<Instance>> instances_;
};

}  // namespace debrief::detail

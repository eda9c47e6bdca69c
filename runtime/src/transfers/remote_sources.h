#pragma once

#include <forward_list>
#include <functional>
#include <string>

#include "memory/placement.h"

namespace debrief::detail {

class Node;

struct RemoteInstance {
  InstanceId id;
  Placement placement;
  std::string description;
};

/// The instances of other nodes that one running transfer reads, which keep their storage while this exists.
/// The worker runs other jobs while a call waits. Each throws `BadTransfer` or `NodeLostError`.
class RemoteSources {
 public:
  /// Given some of the points and their values, on any thread, one call at a time.
  using Consumer = std::function<void(const Rect& piece, const FieldView& values)>;

  explicit RemoteSources(Node& node) : node_(node) {}
  RemoteSources(const RemoteSources&) = delete;
  RemoteSources& operator=(const RemoteSources&) = delete;
  ~RemoteSources() {
    if (!pinned_.empty()) unpin_all();
  }

  const RemoteInstance& pin(InstanceId id);
  /// Reads the first `bytes` of each value in `part`, which is within the bounds and not empty.
  void fetch(const RemoteInstance& instance, FieldID field, std::size_t bytes, const Rect& part,
             const Consumer& consume);

 private:
  void unpin_all();

  Node& node_;
  std::forward_list<RemoteInstance> pinned_;
};

}  // namespace debrief::detail

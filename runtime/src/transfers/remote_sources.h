// How a transfer reads instances on other nodes.
#pragma once

#include <algorithm>
#include <forward_list>
#include <string>

#include "memory/placement.h"
#include "scheduler/job.h"

namespace debrief::detail {

/// What this node knows of a pinned instance on another node.
struct RemoteInstance {
  InstanceId id;
  Placement placement;
  std::string description;
};

/// What transfers need of the other nodes. The cluster implements it. While `pin` or `fetch` waits, the
/// worker runs other jobs; both throw `BadTransfer` or `NodeLostError`.
class RemoteReader {
 public:
  /// Where to post a transfer that reads another node.
  virtual Destination& destination() = 0;
  /// Makes the instance keep its storage until `unpin`.
  virtual RemoteInstance pin(InstanceId id) = 0;
  virtual void unpin(InstanceId id) = 0;
  /// Copies the first `bytes` of each value in `part` to `target`, which is in host memory. The part must be
  /// within the bounds of both, and not empty.
  virtual void fetch(InstanceId id, FieldID field, std::size_t bytes, const Rect& part,
                     const FieldView& target) = 0;

 protected:
  ~RemoteReader() = default;
};

/// The instances of other nodes that one running transfer reads. They keep their storage while this exists.
class RemoteSources {
 public:
  /// `reader` is null in a job of one node.
  explicit RemoteSources(RemoteReader* reader) : reader_(reader) {}
  RemoteSources(const RemoteSources&) = delete;
  RemoteSources& operator=(const RemoteSources&) = delete;
  ~RemoteSources() {
    for (const RemoteInstance& instance : pinned_) reader_->unpin(instance.id);
  }

  const RemoteInstance& pin(InstanceId id) {
    const auto known = std::ranges::find(pinned_, id, &RemoteInstance::id);
    return known != pinned_.end() ? *known : pinned_.emplace_front(reader_->pin(id));
  }
  RemoteReader& reader() const { return *reader_; }

 private:
  RemoteReader* const reader_;
  std::forward_list<RemoteInstance> pinned_;
};

}  // namespace debrief::detail

#pragma once

#include <debrief/profiling/ids.h>
#include <cstddef>

namespace debrief::detail {

/// This node's id, and the number of nodes in its job.
struct NodeRank {
  /// Whether `thing` belongs to another node of the job.
  template <class Tag>
  bool is_foreign(ids::Id<Tag> thing) const {
    return thing.node() != id && thing.node() < job_size && thing.exists();
  }

  NodeId id = 0;
  std::size_t job_size = 1;
};

}  // namespace debrief::detail

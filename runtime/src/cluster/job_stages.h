#pragma once

#include <debrief/profiling/mutex.h>

#include <map>

#include "cluster/tree.h"

namespace debrief::detail {

class Activity;
struct Incoming;

/// Knows how far the other nodes' shutdowns have come. A node tells each neighbour in the tree the least
/// progress on its own side of their edge, whenever that rises. So an edge carries at most three messages
/// each way. Thread-safe.
class JobStages {
 public:
  enum Progress : std::uint8_t {
    OPEN,
    CLOSED,   ///< The node is shutting down.
    CLAIMED,  ///< Its shutdown has claimed all its unstarted operations for cancellation.
  };

  JobStages(Links& links, Activity& activity)
      : links_(links), activity_(activity), neighbours_(TreePlace(links).neighbours()) {}

  // These say how far this node has come.
  void reach(Progress progress);
  void begin_cancelling();

  /// Whether every other node has come that far, or is gone.
  bool have_others_reached(Progress progress) const { return others_.load() >= progress; }
  /// Whether any node has begun to cancel what is left.
  bool is_any_cancelling() const { return is_any_cancelling_.load(); }
  /// Whether another node has finished its shutdown. It then passes nothing on along the tree, and nothing
  /// needs to be, since it has found every node swept.
  bool has_one_stopped() const { return has_one_stopped_.load(); }
  /// Whether this node is shutting down.
  bool is_closed() const;
  /// Whether `neighbour` and all the nodes beyond it are shutting down.
  bool is_side_closed(NodeId neighbour) const;

  // Only the receiving thread calls these.
  void on_stage(const Incoming& incoming);
  void on_one_stopped();
  void move_to(const TreePlace& place);

 private:
  struct Edge {
    Progress heard = OPEN;
    Progress told = OPEN;
    bool knows_of_cancelling = false;
  };

  /// Calls `change()` under the lock, and tells the neighbours and this node's waiters what is new.
  template <class Change>
  void update(Change&& change);
  /// The least progress that the neighbours other than `except` have reported.
  Progress least_heard(NodeId except) DEBRIEF_REQUIRES(mutex_);

  Links& links_;
  Activity& activity_;
  mutable Mutex mutex_;
  std::vector<NodeId> neighbours_ DEBRIEF_GUARDED_BY(mutex_);
  std::map<NodeId, Edge> edges_ DEBRIEF_GUARDED_BY(mutex_);
  Progress own_ DEBRIEF_GUARDED_BY(mutex_) = OPEN;
  // These change only under the lock, and never go back.
  std::atomic<Progress> others_{OPEN};
  std::atomic<bool> is_any_cancelling_{false};
  std::atomic<bool> has_one_stopped_{false};
};

}  // namespace debrief::detail

#pragma once

#include <debrief/profiling/ids.h>

#include <map>
#include <set>
#include <vector>

namespace debrief::detail {

class Barriers;
class EventTable;
class WaiterList;

/// A snapshot of which of a node's pending events wait for which.
class WaitGraph {
 public:
  WaitGraph(EventTable& events, const Barriers& barriers);

  /// Whether `later` cannot trigger before `earlier`.
  bool depends_on(EventId later, EventId earlier);
  /// The events that threads, callbacks or other nodes wait for, with all that those depend on.
  /// `with_operations` counts every unfinished operation as awaited, as it is by a drain.
  std::set<EventId> awaited(bool with_operations) const;
  /// Whether `event` waits for no other event of this node.
  bool is_source(EventId event) const { return !predecessors_.contains(event); }

 private:
  using Edges = std::multimap<EventId, EventId>;

  void add(EventId event, const WaiterList& waiters);
  static std::set<EventId> reachable(std::vector<EventId> frontier, const Edges& edges);

  Edges successors_;
  Edges predecessors_;
  std::vector<EventId> awaited_from_outside_;
  std::vector<EventId> operations_;
  std::map<EventId, std::set<EventId>> followers_;  // Caches what depends on each recently queried event.
  std::size_t followers_kept_ = 0;
};

}  // namespace debrief::detail

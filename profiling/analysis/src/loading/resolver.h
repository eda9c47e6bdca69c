// Turns the events that a recording names into the moments and actors of dependency_tables.h.
#pragma once

#include "graph/dependency_tables.h"

namespace debrief::analysis {

/// An `EventLink` of the kind `WAIT` or `DRAIN`, or a suspension for which the host wrote no link.
struct RecordedWait {
  /// As a `task`: the outside threads of a node, which count as one task.
  static constexpr EventKey outside(NodeId node) { return UINT64_MAX - node; }
  /// As an `after`: all the operations of a program, which is what a drain waits for.
  static constexpr EventKey everything_of(Index program) { return UINT64_MAX - program; }
  /// As an `after`: the task's own processor, on which another operation ran inside it.
  static constexpr EventKey own_processor = UINT64_MAX - UINT16_MAX - 1;

  bool is_drain() const { return after >= everything_of(UINT16_MAX); }
  Index drained_program() const { return static_cast<Index>(UINT64_MAX - after); }

  EventKey task;
  EventKey after;
  Timestamp since;
  Timestamp until;
};

/// Any other `EventLink`.
struct RecordedLink {
  EventKey event;
  EventKey after;
  EventKey task;  ///< Zero for a kind that has none.
  Timestamp time;
  EventLink::Kind kind;
};

struct RecordedDependencies {
  std::deque<RecordedWait> waits;
  std::deque<RecordedLink> links;
};

/// It frees `recorded` as it goes, so that both forms are never held whole. Throws `LimitError`.
detail::DependencyTables resolve_dependencies(const Profile& profile, RecordedDependencies recorded);

}  // namespace debrief::analysis

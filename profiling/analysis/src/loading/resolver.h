// Turns the events that a recording names into the moments and actors of dependency_tables.h.
#pragma once

#include "graph/dependency_tables.h"

namespace debrief::analysis {

/// An `EventLink` of the kind `WAIT` or `DRAIN`, or a suspension for which the host wrote no link.
struct RecordedWait {
  /// As a `task`: an outside thread. The first of each node has the node's number, and the others follow
  /// those.
  static constexpr EventKey outside(Index thread) { return UINT64_MAX - thread; }
  static constexpr Index most_outside_threads = 1U << 19U;
  /// As an `after`: all the operations of a program, which is what a drain waits for.
  static constexpr EventKey everything_of(Index program) { return UINT64_MAX - program; }
  /// As an `after`: the task's own processor, on which another operation ran inside it.
  static constexpr EventKey own_processor = UINT64_MAX - UINT16_MAX - 1;

  /// As an `after`: an outside thread slept in the kernel, and it is not known what woke it.
  static constexpr EventKey unknown_waker = own_processor - 1;

  bool is_drain() const { return after >= everything_of(UINT16_MAX); }
  Index drained_program() const { return static_cast<Index>(UINT64_MAX - after); }

  EventKey task;
  EventKey after;
  Timestamp since;
  Timestamp until;
  /// For a drain: how long after `until` the last operation that it waited for completed.
  std::uint32_t overlap = 0;
};

using RecordedWaits = PackedRows<RecordedWait, &RecordedWait::task, &RecordedWait::after,
                                 &RecordedWait::since, &RecordedWait::until, &RecordedWait::overlap>;

/// Any other `EventLink`.
struct RecordedLink {
  EventKey event;
  EventKey after;  ///< For the kind `CALLBACK`, the call, if the recording names it.
  EventKey task;   ///< Zero for a kind that has none.
  Timestamp time;
  EventLink::Kind kind;
};

struct RecordedDependencies {
  RecordedWaits waits;
  PackedRows<RecordedLink, &RecordedLink::event, &RecordedLink::after, &RecordedLink::task,
             &RecordedLink::time, &RecordedLink::kind>
      links;
};

/// It frees `recorded` as it goes, so that both forms are never held whole. Throws `LimitError`.
detail::DependencyTables resolve_dependencies(const Profile& profile, RecordedDependencies recorded);

}  // namespace debrief::analysis

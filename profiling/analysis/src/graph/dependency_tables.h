// The dependencies of a profile, with positions in place of the events that the recording names.
//
// They join *moments*: an operation becomes ready; it completes; a wait ends; or a join, which is an event
// that follows several others, triggers. An *actor* is whatever launches, triggers and waits: an operation,
// or a thread that is outside any.
#pragma once

#include <debrief/analysis/graph.h>

#include "helpers.h"

namespace debrief::analysis::detail {

/// Each operation has two, then come the ends of the waits, and then the joins.
using Moment = Index;
/// Below the number of operations it is an operation. The outside threads follow.
using Actor = Index;

/// In place of a moment or an actor that the recording names, but says nothing of.
inline constexpr Index not_recorded = none - 1;
/// In place of the moment that a wait was for: another operation ran inside this one, and had its processor.
inline constexpr Moment processor_free = none - 2;

/// In place of the moment that a wait was for: an outside thread slept in the kernel, for an unknown reason.
inline constexpr Moment kernel_sleep = none - 3;

constexpr Moment ready_moment(Index operation) { return 2 * operation; }
constexpr Moment complete_moment(Index operation) { return 2 * operation + 1; }

struct DependencyTables {
  /// The `target` follows the moment `after`, and also the `actor`'s getting as far as `time`. Either may be
  /// `none`.
  struct Link {
    Moment target;
    Moment after;
    Actor actor;
    Via via;
    Timestamp time;
  };

  /// What an operation's launch named.
  struct Origin {
    Actor creator;  ///< `none` where a link says what led to it, as for the call of a callback.
    Moment precondition;
  };

  struct Wait {
    Actor actor;
    Moment after;  ///< `none` if it was cut short.
    Timestamp since;
    Timestamp until;
  };

  using Links = PackedRows<Link, &Link::target, &Link::after, &Link::actor, &Link::via, &Link::time>;
  using Waits = PackedRows<Wait, &Wait::actor, &Wait::after, &Wait::since, &Wait::until>;

  Moment first_wait = 0;
  Moment first_join = 0;
  Index joins = 0;
  PackedRows<Origin, &Origin::creator, &Origin::precondition> origins;  ///< One for each operation.
  std::vector<bool> has_waits;                                          ///< Likewise.
  Links links;                                                          ///< In order of target.
  /// For each moment, its first link. One more follows, where the links end.
  PackedValues<Index> first_links;
  Waits waits;  ///< In order of actor, and then of time.
  /// The number of dependencies on events that the recording says nothing of.
  std::uint64_t not_recorded_count = 0;
};

}  // namespace debrief::analysis::detail

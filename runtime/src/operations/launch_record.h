#pragma once

#include <debrief/profiling/host/operation_record.h>
#include <vector>
#include "base/profiler.h"
#include "delivery/route.h"

namespace debrief::detail {

class EventTable;
class Propagation;
struct Launch;

/// A base of `LaunchRecord`, so that the routes come first and the record's small fields can share one word.
struct RoutesOfRecord {
  Routes routes;  ///< One for each of the record's requests.
};

/// The profiler's record of an operation, with what the runtime adds to it.
struct LaunchRecord : RoutesOfRecord, OperationRecord {
  /// Takes the launch's requests.
  explicit LaunchRecord(const Launch& launch);

  /// Records the enabler and the ready time, when `propagation` reports that the precondition has triggered.
  void become_ready(const Propagation& propagation);
  /// The status of an operation whose precondition was poisoned.
  ProfilingMeasurements::OperationStatus poisoned_precondition() const;
  /// Adds the measurements that every operation has, and those of a subgraph's step, without sending.
  void add_measurements(const Facts& facts, const Ending& ending, const EventTable& events,
                        ProfilingMeasurementCollection& collection) const;

  /// Whether this is a step of a subgraph. If so, the creator is its instantiation, which outlives it.
  const bool is_step;
  /// Whether this step may have several predecessors. If so, the precondition is only the last of them.
  const bool joins_steps;
  /// Whether another node launched the operation.
  const bool is_hosted;
};

/// Lists `innermost` and then the subgraph instantiations around it, from the inside out. `innermost` must
/// not have ended.
std::vector<EventId> enclosing_instantiations(const EventTable& events, EventId innermost);

}  // namespace debrief::detail

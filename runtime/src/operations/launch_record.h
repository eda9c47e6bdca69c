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

  /// For when `propagation` brings the news that the precondition has triggered.
  void become_ready(const Propagation& propagation);
  ProfilingMeasurements::OperationStatus poisoned_precondition() const;
  /// Adds the measurements that every operation has, and those of a subgraph's step, without sending.
  void add_measurements(const Facts& facts, const Ending& ending, const EventTable& events,
                        ProfilingMeasurementCollection& collection) const;

  const bool is_step;      ///< If so, the creator is its instantiation, which outlives it.
  const bool joins_steps;  ///< If so, the precondition is only the last of several.
  const bool is_hosted;    ///< Whether another node launched it.
};

/// `innermost`, which is a subgraph instantiation that has not ended, and then the instantiations around it.
std::vector<EventId> enclosing_instantiations(const EventTable& events, EventId innermost);

}  // namespace debrief::detail

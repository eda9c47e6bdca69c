#include "operations/record.h"

#include "events/propagation.h"
#include "operations/launch.h"
#include "subgraphs/instantiation.h"

namespace debrief::detail {

using namespace ProfilingMeasurements;

OperationRecord::OperationRecord(const Launch& launch)
    : creator(launch.creator),
      precondition(launch.options.after),
      name(launch.name),
      is_step(launch.is_step),
      joins_steps(launch.joins_steps),
      is_guest(launch.loan.exists()) {
  if (launch.has_requests()) timed = launch.take_requests(requests, StandingRequests::OPERATIONS);
}

void OperationRecord::become_ready(const Propagation& propagation) {
  enabler = propagation.cause();
  // Not for a merge or a step that joins several, as another input may have completed later than the cause.
  const bool is_known =
      enabler == precondition && !joins_steps && propagation.cause_time != INVALID_TIMESTAMP;
  ready_time = is_known ? std::max(propagation.cause_time, create_time) : stamp();
}

OperationStatus OperationRecord::poisoned_precondition() const {
  return {OperationStatus::CANCELLED, Faults::ERROR_POISONED_PRECONDITION, ByteArray(bytes_of(precondition))};
}

void OperationRecord::add_measurements(EventId event, OperationKind kind, const Ending& ending,
                                       bool was_ready, const Node& node,
                                       ProfilingMeasurementCollection& collection) const {
  collection.add_measurement(ending.status, false);
  if (!ending.status.succeeded())
    collection.make_measurement([&] { return OperationAbnormalStatus{ending.status}; });
  collection.add_measurement(OperationTimeline{create_time, was_ready ? ready_time : INVALID_TIMESTAMP,
                                               ending.start_time, ending.end_time, ending.complete_time},
                             false);
  collection.add_measurement(OperationFinishEvent{event}, false);
  if (kind != OperationKind::TASK) collection.add_measurement(OperationEventWaits(), false);
  collection.make_measurement([&] {
    return OperationIdentity{std::string(name.text()), kind, creator, precondition,
                             was_ready ? enabler : EventId()};
  });
  if (is_step)
    collection.make_measurement(
        [&] { return OperationSubgraphInfo{enclosing_instantiations(node, creator)}; });
}

}  // namespace debrief::detail

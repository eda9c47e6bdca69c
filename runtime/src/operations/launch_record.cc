#include "operations/launch_record.h"

#include "events/propagation.h"
#include "operations/launch.h"

namespace debrief::detail {

using namespace ProfilingMeasurements;

LaunchRecord::LaunchRecord(const Launch& launch)
    : OperationRecord(launch.name, launch.creator, launch.after),
      is_step(launch.is_step),
      joins_steps(launch.joins_steps),
      is_hosted(launch.remote_requests.exists()) {
  if (!launch.has_requests()) return;
  is_timed = launch.take_requests(requests, routes, StandingRequests::OPERATIONS);
  if (!wants_label()) return;
  const LaunchOptions& options = launch.options;
  label =
      launch.label != nullptr ? *launch.label : OperationLabel(options.source, options.size, options.tags);
}

void LaunchRecord::become_ready(const Propagation& propagation) {
  enabler = propagation.cause();
  // Reuse the cause's completion time only if the cause is the sole precondition. With a merge, or a step
  // with several predecessors, another input may have completed later.
  const bool is_known =
      enabler == precondition && !joins_steps && propagation.cause_time != INVALID_TIMESTAMP;
  ready_time = is_known ? std::max(propagation.cause_time, create_time) : stamp();
}

OperationStatus LaunchRecord::poisoned_precondition() const {
  return {OperationStatus::CANCELLED, Faults::ERROR_POISONED_PRECONDITION, ByteArray(bytes_of(precondition))};
}

void LaunchRecord::add_measurements(const Facts& facts, const Ending& ending, const EventTable& events,
                                    ProfilingMeasurementCollection& collection) const {
  OperationRecord::add_measurements(facts, ending, collection);
  if (is_step)
    collection.make_measurement(
        [&] { return OperationSubgraphInfo{enclosing_instantiations(events, creator)}; });
}

std::vector<EventId> enclosing_instantiations(const EventTable& events, EventId innermost) {
  std::vector<EventId> chain;
  for (EventId next = innermost; next.exists(); next = events.producer_of(next).enclosing_subgraph())
    chain.push_back(next);
  return chain;
}

}  // namespace debrief::detail

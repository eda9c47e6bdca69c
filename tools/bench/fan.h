// The request of `fan` and its relatives, and the checks on its response.
#pragma once

#include <debrief/debrief.h>

#include "workloads.h"

inline debrief::ProfilingRequestSet fan_requests(debrief::Processor home, debrief::CallbackId callback,
                                                 long serial) {
  using namespace debrief::ProfilingMeasurements;
  debrief::ProfilingRequestSet requests;
  requests.add_request(home, callback)
      .add_measurement<OperationStatus, OperationTimeline, OperationProcessorUsage, OperationEventWaits,
                       OperationFinishEvent>()
      .add_user_data(Payload::of(serial));
  return requests;
}

/// Checks the response of a task that was launched on `away` no earlier than `start`, and returns its
/// payload.
inline Payload check_fan(const debrief::ProfilingResponse& response, debrief::Processor away,
                         debrief::Timestamp start) {
  using namespace debrief::ProfilingMeasurements;
  const auto status = response.get<OperationStatus>();
  const auto timeline = response.get<OperationTimeline>();
  const auto usage = response.get<OperationProcessorUsage>();
  const auto waits = response.get<OperationEventWaits>();
  const auto finish = response.get<OperationFinishEvent>();
  require(status && status->succeeded(), "a successful status");
  require(timeline && start <= timeline->start_time && timeline->start_time <= timeline->end_time,
          "a timeline in order");
  require(usage && usage->proc == away, "the processor that was named");
  require(waits && waits->intervals.empty(), "no waits");
  require(finish && finish->finish_event.exists(), "a finish event");
  return response.user_data<Payload>();
}

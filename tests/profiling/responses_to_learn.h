// Made-up responses, for the objects that learn from them.
#pragma once

#include <debrief/profiling.h>

/// An operation that was ready at `start - queued`.
struct MadeUp {
  std::string name = "task";
  debrief::Timestamp start = 0;
  debrief::Timestamp length = 1000;
  debrief::Timestamp queued = 0;
  debrief::Timestamp blocked = 0;
  bool fails = false;
  debrief::ProfilingMeasurements::OperationTags tags{};
  debrief::ProcessorKind processor = debrief::ProcessorKind::CPU;
  std::optional<debrief::ProfilingMeasurements::OperationMemoryUsage> moved{};

  void answer(debrief::ResponseSink& sink, const debrief::ProfilingRequestSet& requests) const {
    using namespace debrief;
    using namespace debrief::ProfilingMeasurements;
    ProfilingMeasurementCollection collection(sink);
    collection.import_requests(requests);
    const Timestamp end = start + length + blocked;
    collection.add_measurement(OperationIdentity{name, moved ? OperationKind::TRANSFER : OperationKind::TASK},
                               false);
    collection.add_measurement(
        OperationStatus{fails ? OperationStatus::TERMINATED_EARLY : OperationStatus::COMPLETED_SUCCESSFULLY},
        false);
    collection.add_measurement(
        OperationTimeline{start - queued, start - queued, start, fails ? INVALID_TIMESTAMP : end, end},
        false);
    collection.add_measurement(OperationEventWaits{{{start, start + blocked, start + blocked}}}, false);
    collection.add_measurement(OperationProcessorUsage{ProcessorId::make(0, processor, 0)}, false);
    collection.add_measurement(tags, false);
    if (moved) collection.add_measurement(*moved, false);
    collection.send_responses();
  }

  template <class Learner>
  void give_to(const Learner& learner) const {
    answer(static_cast<debrief::SinkRef>(learner).get(), Learner::requests());
  }
};

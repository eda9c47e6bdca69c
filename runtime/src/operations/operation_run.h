#pragma once

#include <debrief/profiling/host/operation_record.h>

#include <vector>

#include "delivery/routing_sink.h"
#include "operations/device_work.h"

namespace debrief::detail {

class Operation;

/// The state that an operation has only from its start until its requests are answered.
struct OperationRun : RoutedCollection {
  using RoutedCollection::RoutedCollection;

  Operation* operation = nullptr;  ///< Null for device work that the runtime does by itself.
  /// Empty unless the operation has started early. Its device work must then be queued behind theirs.
  std::vector<Leader> leaders;
  std::unique_ptr<LateTimes> late_times;
  Outcome outcome = Outcome::SUCCEEDED;  ///< Kept for the late answers.
  std::vector<CallbackId> owed_to;       ///< See `LateAnswers::expect`.
};

inline bool wants_device_times(const ProfilingRequest& request) {
  return request.wants_measurement(PMID_OP_TIMELINE_GPU) || request.wants_measurement(PMID_OP_GPU_ACTIVITIES);
}

}  // namespace debrief::detail

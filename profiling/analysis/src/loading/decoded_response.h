// The part of loading a response that needs no other, and so can be done on any thread.
#pragma once

#include <debrief/analysis/profile.h>

namespace debrief::analysis {

/// What the operations from one launch site have in common.
struct DecodedLabel {
  std::string name;  ///< Valid UTF-8.
  OperationKind type;
  ProfilingMeasurements::OperationLaunch launch;
};

/// The measurements that nearly every response has.
struct DecodedResponse {
  const DecodedLabel* label = nullptr;  ///< Null if the response is malformed.
  ProfilingMeasurements::OperationTimeline timeline{};
  EventId event{};
  EventId creator{};
  EventId precondition{};
  EventId enabler{};
  ProcessorId processor{};
  Duration clock_error{};
  /// The whole response; or nothing for a task that succeeded, and of which it has nothing more to say.
  ByteSpan rest{};
};

/// `bytes` are those of a `ProfilingResponse`, which has checked them. It adds the label to `labels`, unless
/// that is the same as the last.
DecodedResponse decode_response(ByteSpan bytes, std::deque<DecodedLabel>& labels);

}  // namespace debrief::analysis

#pragma once

#include <debrief/profiling/collection.h>

namespace debrief::detail {

/// Everything that goes into one response.
struct ResponseContents {
  const ProfilingRequest& request;
  MeasurementMask requested;                          // The request's ids that have a bit,
  std::span<const ProfilingMeasurementID> other_ids;  // and those that have none.
  const MeasurementStore& store;
  const Explainer& explain;
};

/// Encodes the response and delivers it to `sink`. Returns false if there was no room to encode it.
bool encode_response(const ResponseContents& contents, ResponseSink& sink);

}  // namespace debrief::detail

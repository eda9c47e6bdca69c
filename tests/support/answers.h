// A sink for testing the profiling library without a runtime.
#pragma once

#include <debrief/profiling.h>

#include <vector>

using namespace debrief;
using namespace debrief::ProfilingMeasurements;

inline constexpr ProcessorId somewhere = ProcessorId::make(3, ProcessorKind::UTILITY, 1);
inline constexpr CallbackId someone{7};

/// A client's own measurement.
struct BytesTouched {
  static constexpr int ID = PMID_REALM_LAST + 1;
  long read = 0;
  long written = 0;

  bool operator==(const BytesTouched&) const = default;
};

struct Answers final : ResponseSink {
  // The checked constructor, so that each test also proves that what is encoded passes validation.
  void deliver(const ProfilingRequest& /*request*/, ByteSpan response) override {
    responses.emplace_back(ProfilingResponse(response));
  }
  void suppress(const ProfilingRequest& /*request*/) override { ++suppressed; }

  std::vector<OwnedProfilingResponse> responses;
  int suppressed = 0;
};

/// The response to a request for exactly these values.
template <class... Ts>
OwnedProfilingResponse response_with(std::string_view payload, const Ts&... values) {
  ProfilingRequestSet requests;
  requests.add_request(somewhere, someone)
      .add_measurement<Ts...>()
      .add_user_data(payload)
      .set_report_if_empty();
  Answers answers;
  ProfilingMeasurementCollection collection(answers);
  collection.import_requests(requests);
  (collection.add_measurement(values), ...);
  return answers.responses.at(0);
}

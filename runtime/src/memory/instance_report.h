#pragma once

#include <debrief/profiling/collection.h>

namespace debrief::detail {

struct Launch;

/// An instance's requests, which stay open from its creation until it fails or is destroyed. Any thread that
/// is in a call or is a worker may use it, one at a time.
class InstanceReport final : private ResponseSink {
 public:
  using Status = ProfilingMeasurements::InstanceStatus;

  /// Null if there is no request to keep.
  static std::unique_ptr<InstanceReport> open(const Launch& launch, InstanceId instance);
  InstanceReport(ProfilingRequestSet requests, InstanceId instance);

  void promised();
  void allocated(MemoryId memory, std::size_t bytes);
  /// Settles all the requests that are left. Returns whether any of them was told of a failure.
  bool close(const Status& status);

 private:
  void deliver(const ProfilingRequest& request, ByteSpan response) override;
  void suppress(const ProfilingRequest& request) override;
  Timestamp stamp() const;

  const ProfilingRequestSet requests_;
  ProfilingMeasurementCollection collection_{*this};
  ProfilingMeasurements::InstanceTimeline timeline_;
  bool has_verdict_ = false;
  bool status_sent_ = false;
  bool verdict_sent_ = false;
};

}  // namespace debrief::detail

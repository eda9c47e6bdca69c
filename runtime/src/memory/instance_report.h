#pragma once

#include <debrief/profiling/collection.h>
#include "delivery/route.h"

namespace debrief::detail {

struct Launch;

/// An instance's requests, which stay open from its creation until it fails or is destroyed. A collection is
/// too large to keep for each instance, so each step makes its own. Any thread that is in a call or is a
/// worker may use the report, one at a time.
class InstanceReport {
 public:
  using Status = ProfilingMeasurements::InstanceStatus;

  InstanceReport() {}  // NOLINT(modernize-use-equals-default): that would clear all of it first, slowly.

  /// Null if there is no request to keep.
  static std::unique_ptr<InstanceReport> open(const Launch& launch, InstanceId instance);

  void promised();
  /// `at_creation` says that this is part of the creating call.
  void allocated(MemoryId memory, std::size_t bytes, bool at_creation);
  /// Settles all the requests that are left. Returns whether any of them was told of a failure.
  bool close(const Status& status);

 private:
  void add_known(ProfilingMeasurementCollection& collection) const;
  /// Settles, and forgets, the requests that lack nothing.
  void send_complete();
  Timestamp stamp() const { return timed_ ? Clock::now() : INVALID_TIMESTAMP; }

  RoutedRequests requests_;
  ProfilingMeasurements::InstanceTimeline timeline_;
  std::optional<ProfilingMeasurements::InstanceMemoryUsage> usage_;
  std::unique_ptr<ProfilingMeasurements::OperationIdentity> identity_;  // If it is wanted.
  bool has_verdict_ = false;
  bool timed_ = false;
};

}  // namespace debrief::detail

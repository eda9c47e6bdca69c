#pragma once

#include <debrief/profiling/collection.h>

#include "delivery/route.h"

namespace debrief::detail {

struct Launch;

/// An instance's profiling requests, which stay open from its creation until it fails or is destroyed. A
/// collection is too large to keep for each instance, so each call makes a temporary one. The calling thread
/// must have a `ThreadState`. Not thread-safe.
class InstanceReport {
 public:
  using Status = ProfilingMeasurements::InstanceStatus;

  InstanceReport() {}  // NOLINT(modernize-use-equals-default): a defaulted one zeroes the object, slowly.

  /// Null if there is no request to keep.
  static std::unique_ptr<InstanceReport> open(const Launch& launch, InstanceId instance);

  /// The allocation is expected to succeed. Answers the requests that need nothing more.
  void promised();
  /// The instance has its storage. `at_creation` is true if that happened within the creating call.
  void allocated(MemoryId memory, std::size_t bytes, bool at_creation);
  /// Settles all the requests that are left. Returns whether any of them was told of a failure.
  bool close(const Status& status);

 private:
  void add_known(ProfilingMeasurementCollection& collection) const;
  /// Answers and removes the requests whose measurements are all known.
  void send_complete();
  Timestamp stamp() const { return timed_ ? Clock::now() : INVALID_TIMESTAMP; }

  RoutedRequests requests_;
  ProfilingMeasurements::InstanceTimeline timeline_;
  std::optional<ProfilingMeasurements::InstanceMemoryUsage> usage_;
  std::unique_ptr<ProfilingMeasurements::OperationIdentity> identity_;  // Null unless it is requested.
  bool has_verdict_ = false;  // The instance has been given or promised room.
  bool timed_ = false;
};

}  // namespace debrief::detail

#pragma once

#include <debrief/profiling/host/device_regions.h>
#include <debrief/profiling/host/threads.h>

#include "base/profiler.h"
#include "gpu/device.h"

namespace debrief::detail {

/// The GPU regions of one task. Each is timed by a stamp on the task's queue at its start and its end.
class GpuRegions {
 public:
  /// Opens a region, and returns the index to pass to `end`.
  std::size_t begin(const RegionName& region, DeviceQueue& queue);
  /// Closes that region, and any that are still open inside it.
  void end(std::size_t call);
  /// Reports the regions to the task's probe. The queue must have reached its last mark, and its work must
  /// have run between `opened` and now.
  void log(BodyProbe& body, Timestamp opened);

 private:
  /// Says which call's start or end a stamp on the queue measures.
  struct Stamp {
    std::size_t call;
    Timestamp DeviceRegionCall::*moment;
  };

  DeviceQueue* queue_ = nullptr;
  std::vector<DeviceRegionCall> calls_;
  std::vector<Stamp> stamps_;
  std::optional<std::size_t> innermost_;  // The innermost open call.
};

}  // namespace debrief::detail

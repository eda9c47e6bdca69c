#pragma once

#include <debrief/profiling/host/threads.h>

#include <debrief/profiling/host/device_regions.h>
#include "base/profiler.h"
#include "gpu/device.h"

namespace debrief::detail {

/// The regions that one task has put on its queue.
class GpuRegions {
 public:
  /// Returns the number of the call.
  std::size_t begin(const RegionName& region, DeviceQueue& queue);
  void end(std::size_t call);
  /// For when the queue has reached its last mark. The work lies between `opened` and now.
  void log(BodyProbe& body, Timestamp opened);

 private:
  struct Stamp {
    std::size_t call;
    Timestamp DeviceRegionCall::*moment;
  };

  DeviceQueue* queue_ = nullptr;
  std::vector<DeviceRegionCall> calls_;
  std::vector<Stamp> stamps_;
  std::optional<std::size_t> innermost_;
};

}  // namespace debrief::detail

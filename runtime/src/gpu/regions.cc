#include "gpu/regions.h"

#include <debrief/runtime/config.h>

#include "base/profiler.h"

namespace debrief::detail {

static_assert(2 * limits::gpu_regions <= limits::gpu_activities, "each has two stamps, which are traced");

std::size_t GpuRegions::begin(const RegionName& region, DeviceQueue& queue) {
  const std::size_t call = calls_.size();
  calls_.push_back({&region, std::exchange(innermost_, call)});
  queue_ = &queue;
  if (call < limits::gpu_regions) {
    stamps_.push_back({call, &DeviceRegionCall::start});
    queue.stamp();
  }
  return call;
}

void GpuRegions::end(std::size_t call) {
  for (; innermost_ && *innermost_ >= call; innermost_ = calls_[*innermost_].parent) {
    if (*innermost_ >= limits::gpu_regions) continue;
    stamps_.push_back({*innermost_, &DeviceRegionCall::end});
    queue_->stamp();
  }
}

void GpuRegions::log(BodyProbe& body, Timestamp opened) {
  if (queue_ == nullptr) return;
  DeviceTrace trace;
  if (!queue_->error()) add_on_job_clock(queue_->trace_stamps(), opened, Clock::now(), trace);
  const std::vector<GpuActivity>& times = trace.listed.activities;
  for (std::size_t i = 0; !trace.lacks_times && i < times.size(); ++i)
    calls_[stamps_[i].call].*stamps_[i].moment = times[i].start_time;
  log_device_regions(body, calls_);
}

}  // namespace debrief::detail

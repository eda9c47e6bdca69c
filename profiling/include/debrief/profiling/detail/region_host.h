#pragma once

#include <debrief/profiling/host/device_regions.h>
#include <debrief/profiling/host/threads.h>

namespace debrief::detail {
using hosting::BodyProbe;
using hosting::SuspendedRegions;
using GpuCall = hosting::DeviceRegionCall;
inline void set_own_processor(ProcessorId lane) { hosting::bind_thread_to_lane(lane); }
inline void log_gpu_calls(BodyProbe& body, std::span<const GpuCall> calls) {
  hosting::log_device_regions(body, calls);
}
[[gnu::visibility("default")]] bool passes_over_task_kind(std::string_view name);
}  // namespace debrief::detail

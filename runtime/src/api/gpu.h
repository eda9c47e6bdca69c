// What the public calls for CUDA and for OpenCL share.
#pragma once

#include <debrief/runtime/gpu.h>
#include <debrief/runtime/processor.h>

#include "gpu/device.h"

namespace debrief::detail {

// Each throws `UsageError` unless the device uses `api`.
Device& device_of(Processor gpu, GpuApi api);
DeviceQueue& current_queue(GpuApi api);
/// Also throws `DeviceError` if the driver refused the buffer.
void* buffer_of(InstanceId instance, GpuApi api);

}  // namespace debrief::detail

#pragma once

#include <debrief/runtime/gpu.h>
#include <debrief/runtime/processor.h>
#include "gpu/device.h"

namespace debrief::detail {

// For the public calls of one API. They throw `UsageError` unless that is the device's.
Device& device_of(Processor gpu, GpuApi api);
DeviceQueue& current_queue(GpuApi api);
/// Also throws `DeviceError` if the driver refused the buffer.
void* buffer_of(InstanceId instance, GpuApi api);

}  // namespace debrief::detail

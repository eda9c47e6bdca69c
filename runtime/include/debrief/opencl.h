// For tasks on GPU processors that OpenCL drives. Each call throws `UsageError` if the GPU is driven
// otherwise.
#pragma once

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif

#include <CL/cl.h>
#include <debrief/runtime/gpu.h>

#include <functional>

#pragma GCC visibility push(default)

namespace debrief::opencl {

/// The runtime owns these, which last as long as it does. By default, the calling task's processor.
cl_context context(Processor gpu = Processor::current());
cl_device_id device(Processor gpu = Processor::current());

/// The instance's own buffer, until it is destroyed; `gpu_field` says where each field is in it. A task on
/// another GPU is refused.
cl_mem buffer(RegionInstance instance);

/// Calls `command(queue, event)`, which is to make one `clEnqueue...` call with those two and return its
/// result. The command becomes part of the calling task, and is timed and listed as `name`. The runtime
/// releases the event. Throws `DeviceError` if the result is an error.
void enqueue(std::string_view name, const std::function<cl_int(cl_command_queue, cl_event*)>& command);

/// Enqueues a kernel, whose arguments have been set, over one to three dimensions, under its own name.
void launch(cl_kernel kernel, const std::vector<std::size_t>& global_size,
            const std::vector<std::size_t>& local_size = {});

/// The calling task's in-order queue, until its body returns, for libraries that enqueue by themselves. The
/// task completes after their commands too. OpenCL does not let those be seen, so the task's GPU timeline
/// becomes a loose bound that starts at the first call of this.
cl_command_queue queue();

}  // namespace debrief::opencl

#pragma GCC visibility pop

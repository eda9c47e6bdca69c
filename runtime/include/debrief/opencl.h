/// @file
/// OpenCL work in a task on a GPU processor.
///
///     runtime.gpu(0).spawn("scale", [=] {
///       cl_mem values = opencl::buffer(instance);
///       clSetKernelArg(kernel, 0, sizeof values, &values);
///       opencl::launch(kernel, {count});
///     });
///
/// Every function here throws `UsageError` if the GPU does not use the OpenCL back end.
#pragma once

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif

#include <CL/cl.h>
#include <debrief/runtime/gpu.h>

#include <functional>

#pragma GCC visibility push(default)

namespace debrief::opencl {

/// Returns the context of a GPU processor, by default the calling task's. The runtime owns the context, which
/// lasts as long as the runtime does.
cl_context context(Processor gpu = Processor::current());
/// Returns the device of a GPU processor, by default the calling task's.
cl_device_id device(Processor gpu = Processor::current());

/// Returns the buffer that holds the instance, which is valid until the instance is destroyed. `gpu_field`
/// says where each field lies in it. Throws `UsageError` in a task on another GPU.
cl_mem buffer(RegionInstance instance);

/// Adds one OpenCL command to the calling task, which times it and lists it as `name`.
/// `command(queue, event)` must pass both of its arguments to one `clEnqueue...` call, and return that call's
/// result. The runtime releases the event. Throws `DeviceError` if the result is an error.
void enqueue(std::string_view name, const std::function<cl_int(cl_command_queue, cl_event*)>& command);

/// Enqueues a kernel over one to three dimensions, and lists it under the kernel's name. Set its arguments
/// first.
void launch(cl_kernel kernel, const std::vector<std::size_t>& global_size,
            const std::vector<std::size_t>& local_size = {});

/// Returns the calling task's in-order queue, for libraries that enqueue commands themselves. It is valid
/// until the task's body returns, and the task completes only after those commands. OpenCL gives no times for
/// them, so the task's GPU timeline becomes a loose bound, which starts at the first call of `queue()`.
cl_command_queue queue();

}  // namespace debrief::opencl

#pragma GCC visibility pop

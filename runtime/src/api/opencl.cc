#include <debrief/opencl.h>
#include <debrief/profiling/host/text.h>

#include "api/gpu.h"
#include "base/profiler.h"
#include "gpu/opencl/device.h"
#include "operations/activation.h"

namespace debrief {
namespace detail::cl {
namespace {

const OpenClDevice& device_of(Processor gpu) {
  return static_cast<const OpenClDevice&>(detail::device_of(gpu, GpuApi::OPENCL));
}

Queue& current_queue() { return static_cast<Queue&>(detail::current_queue(GpuApi::OPENCL)); }

}  // namespace
}  // namespace detail::cl

cl_context opencl::context(Processor gpu) {
  detail::catch_up_with_precondition();  // The caller may make a queue of its own, which nothing holds back.
  return detail::cl::device_of(gpu).context();
}

cl_device_id opencl::device(Processor gpu) { return detail::cl::device_of(gpu).id(); }

cl_mem opencl::buffer(RegionInstance instance) {
  const Processor here = Processor::current();
  const Memory memory = instance.memory();
  if (here.kind() == ProcessorKind::GPU && memory.kind() == MemoryKind::GPU &&
      here.index() != memory.index()) {
    throw UsageError(detail::printed(instance) + " is in " + detail::printed(memory) + ", which " +
                     detail::printed(here) + " cannot reach");
  }
  return static_cast<cl_mem>(detail::buffer_of(instance, GpuApi::OPENCL));
}

void opencl::enqueue(std::string_view name,
                     const std::function<cl_int(cl_command_queue, cl_event*)>& command) {
  detail::cl::current_queue().enqueue(name, command);
}

void opencl::launch(cl_kernel kernel, const std::vector<std::size_t>& global_size,
                    const std::vector<std::size_t>& local_size) {
  if (!local_size.empty() && local_size.size() != global_size.size())
    throw UsageError("a kernel's local size must have as many dimensions as its global size");
  enqueue(detail::cl::text_of(clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME),
          [&](cl_command_queue queue, cl_event* event) {
            return clEnqueueNDRangeKernel(
                queue, kernel, static_cast<cl_uint>(global_size.size()), nullptr, global_size.data(),
                local_size.empty() ? nullptr : local_size.data(), 0, nullptr, event);
          });
}

cl_command_queue opencl::queue() { return detail::cl::current_queue().expose(); }

}  // namespace debrief

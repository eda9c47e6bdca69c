// OpenCL's devices, and the calls of <debrief/opencl.h>.
#include <debrief/profiling/detail/text.h>

#include <algorithm>

#include "gpu/gpus.h"
#include "gpu/opencl/queue.h"

namespace debrief {
namespace detail {
namespace cl {
namespace {

template <class T>
T property(cl_device_id device, cl_device_info name) {
  T value{};
  check(clGetDeviceInfo(device, name, sizeof value, &value, nullptr), "asking OpenCL about a device");
  return value;
}

/// Each instance has a buffer of its own, since OpenCL does not let two queues write to one at the same time.
class OpenClDevice final : public Device {
 public:
  OpenClDevice(GpuInfo its_info, cl_device_id id) : Device(std::move(its_info)), id_(id) {
    cl_int result = CL_SUCCESS;
    context_.reset(clCreateContext(nullptr, 1, &id, nullptr, nullptr, &result));
    check(result, "creating an OpenCL context");
  }

  cl_device_id id() const { return id_; }
  cl_context context() const { return context_.get(); }

  DeviceBuffer create_buffer(std::size_t /*offset*/, std::size_t bytes) override {
    cl_int result = CL_SUCCESS;
    cl_mem memory = clCreateBuffer(context(), CL_MEM_READ_WRITE, bytes, nullptr, &result);
    if (result != CL_SUCCESS) return {.failure = describe_failure("creating its buffer", result)};
    return {std::shared_ptr<void>(memory, Releaser<clReleaseMemObject>())};
  }

  std::unique_ptr<DeviceQueue> open_queue(bool is_timed) override {
    CommandQueue queue = spares_.take();
    if (!queue) {
      cl_int result = CL_SUCCESS;
      // Even if it is not timed, since its task may begin a region later.
      queue.reset(clCreateCommandQueue(context(), id_, CL_QUEUE_PROFILING_ENABLE, &result));
      check(result, "creating an OpenCL queue");
    }
    return std::make_unique<Queue>(std::move(queue), spares_, is_timed);
  }

 private:
  cl_device_id id_;
  Context context_;
  Pool<CommandQueue> spares_;
};

const OpenClDevice& device_of(Processor gpu) {
  return static_cast<const OpenClDevice&>(detail::device_of(gpu, GpuApi::OPENCL));
}

Queue& current_queue() { return static_cast<Queue&>(detail::current_queue(GpuApi::OPENCL)); }

}  // namespace
}  // namespace cl

std::vector<DeviceOffer> find_opencl_devices() {
  cl_uint count = 0;
  cl::check(clGetPlatformIDs(0, nullptr, &count), "looking for a driver");
  std::vector<cl_platform_id> platforms(count);
  cl::check(clGetPlatformIDs(count, platforms.data(), nullptr), "looking for a driver");

  std::vector<cl_device_id> ids;
  for (cl_platform_id platform : platforms) {
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS) continue;
    ids.resize(ids.size() + count);
    cl::check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, ids.data() + ids.size() - count, nullptr),
              "listing devices");
  }
  std::stable_partition(ids.begin(), ids.end(), [](cl_device_id id) {
    return (cl::property<cl_device_type>(id, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0;
  });

  std::vector<DeviceOffer> offers;
  for (cl_device_id id : ids) {
    const GpuInfo info{GpuApi::OPENCL, cl::text_of(clGetDeviceInfo, id, CL_DEVICE_NAME),
                       cl::property<cl_ulong>(id, CL_DEVICE_GLOBAL_MEM_SIZE)};
    offers.push_back({info, [info, id](const Config& /*config*/) {
                        return std::make_unique<cl::OpenClDevice>(info, id);
                      }});
  }
  return offers;
}

}  // namespace detail

cl_context opencl::context(Processor gpu) { return detail::cl::device_of(gpu).context(); }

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

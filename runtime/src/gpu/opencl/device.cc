#include "gpu/opencl/device.h"

#include <algorithm>

namespace debrief::detail {
namespace cl {
namespace {

template <class T>
T property(cl_device_id device, cl_device_info name) {
  T value{};
  check(clGetDeviceInfo(device, name, sizeof value, &value, nullptr), "asking OpenCL about a device");
  return value;
}

}  // namespace

OpenClDevice::OpenClDevice(GpuInfo its_info, cl_device_id id) : Device(std::move(its_info)), id_(id) {
  cl_int result = CL_SUCCESS;
  context_.reset(clCreateContext(nullptr, 1, &id, nullptr, nullptr, &result));
  check(result, "creating an OpenCL context");
}

DeviceBuffer OpenClDevice::create_buffer(std::size_t /*offset*/, std::size_t bytes) {
  cl_int result = CL_SUCCESS;
  cl_mem memory = clCreateBuffer(context(), CL_MEM_READ_WRITE, bytes, nullptr, &result);
  if (result != CL_SUCCESS) return {.failure = describe_failure("creating its buffer", result)};
  return {std::shared_ptr<void>(memory, Releaser<clReleaseMemObject>())};
}

std::unique_ptr<DeviceQueue> OpenClDevice::open_queue(bool is_timed) {
  CommandQueue queue = spares_.take();
  if (!queue) {
    cl_int result = CL_SUCCESS;
    // Profiling is on even for an untimed queue, since its task may begin a region later.
    queue.reset(clCreateCommandQueue(context(), id_, CL_QUEUE_PROFILING_ENABLE, &result));
    check(result, "creating an OpenCL queue");
  }
  return std::make_unique<Queue>(std::move(queue), spares_, is_timed);
}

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

}  // namespace debrief::detail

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

OpenClDevice::OpenClDevice(GpuInfo its_info, std::size_t its_index, cl_device_id id)
    : Device(std::move(its_info), its_index), id_(id) {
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

std::unique_ptr<DeviceQueue> OpenClDevice::open_queue(Client /*client*/, bool is_timed) {
  return std::make_unique<Queue>(*this, is_timed);
}

std::shared_ptr<Borrowed<CommandQueue>> OpenClDevice::borrow_queue() {
  return std::make_shared<Borrowed<CommandQueue>>(spares_, [this] {
    cl_int result = CL_SUCCESS;
    // Profiling is on even for an untimed queue, since its task may begin a region later.
    CommandQueue queue(clCreateCommandQueue(context(), id_, CL_QUEUE_PROFILING_ENABLE, &result));
    check(result, "creating an OpenCL queue");
    return queue;
  });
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
  const auto is_gpu = [](cl_device_id id) {
    return (cl::property<cl_device_type>(id, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0;
  };
  std::stable_partition(ids.begin(), ids.end(), is_gpu);

  std::vector<DeviceOffer> offers;
  for (cl_device_id id : ids) {
    const GpuInfo info{GpuApi::OPENCL, cl::text_of(clGetDeviceInfo, id, CL_DEVICE_NAME),
                       cl::property<cl_ulong>(id, CL_DEVICE_GLOBAL_MEM_SIZE),
                       static_cast<int>(offers.size())};
    offers.push_back({info, is_gpu(id), [info, id](std::size_t index, const Config& /*config*/) {
                        return std::make_unique<cl::OpenClDevice>(info, index, id);
                      }});
  }
  return offers;
}

}  // namespace debrief::detail

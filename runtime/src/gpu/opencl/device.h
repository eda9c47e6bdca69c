#pragma once

#include "gpu/opencl/queue.h"

namespace debrief::detail::cl {

/// Each instance has a buffer of its own, since OpenCL does not let two queues write to one at the same time.
class OpenClDevice final : public Device {
 public:
  OpenClDevice(GpuInfo its_info, cl_device_id id);

  cl_device_id id() const { return id_; }
  cl_context context() const { return context_.get(); }

  DeviceBuffer create_buffer(std::size_t offset, std::size_t bytes) override;
  std::unique_ptr<DeviceQueue> open_queue(bool is_timed) override;

 private:
  cl_device_id id_;
  Context context_;
  Pool<CommandQueue> spares_;
};

}  // namespace debrief::detail::cl

#pragma once

#include "gpu/opencl/queue.h"

namespace debrief::detail::cl {

/// Each instance has a buffer of its own, since OpenCL does not let two queues write to one at the same time.
class OpenClDevice final : public Device {
 public:
  OpenClDevice(GpuInfo its_info, std::size_t its_index, cl_device_id id);

  cl_device_id id() const { return id_; }
  cl_context context() const { return context_.get(); }

  DeviceBuffer create_buffer(std::size_t offset, std::size_t bytes) override;
  std::unique_ptr<DeviceQueue> open_queue(Client client, bool is_timed) override;
  /// Throws `DeviceError`.
  std::shared_ptr<Borrowed<CommandQueue>> borrow_queue();

 private:
  cl_device_id id_;
  Context context_;
  Pool<CommandQueue> spares_;
};

}  // namespace debrief::detail::cl

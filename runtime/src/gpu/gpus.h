#pragma once

#include <debrief/runtime/gpu.h>

#include <memory>

namespace debrief::detail {

class Device;
class DeviceQueue;

/// A node's devices. The GPU processor and the GPU memory with the same index belong to each.
class Gpus {
 public:
  /// Loads no driver unless the settings ask for a GPU. Throws `UsageError` or `DeviceError`.
  explicit Gpus(const Config& config);
  ~Gpus();

  std::size_t size() const { return devices_.size(); }
  /// Throws `UsageError` if there are not that many.
  Device& at(std::size_t index) const;

 private:
  std::vector<std::unique_ptr<Device>> devices_;
};

// For the public calls of one API. They throw `UsageError` unless that is the device's.
Device& device_of(Processor gpu, GpuApi api);
DeviceQueue& current_queue(GpuApi api);
/// Also throws `DeviceError` if the driver refused the buffer.
void* buffer_of(InstanceId instance, GpuApi api);

}  // namespace debrief::detail

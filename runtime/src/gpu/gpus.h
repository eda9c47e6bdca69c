#pragma once

#include <debrief/runtime/gpu.h>

#include <memory>

namespace debrief::detail {

class Device;

/// A node's devices. Device `i` is behind both the GPU processor and the GPU memory with index `i`.
class Gpus {
 public:
  /// Loads no driver unless the settings ask for a GPU. Throws `UsageError` or `DeviceError`.
  explicit Gpus(const Config& config);
  ~Gpus();

  std::size_t size() const { return devices_.size(); }
  /// Throws `UsageError` if `index` is out of range.
  Device& at(std::size_t index) const;

 private:
  std::vector<std::unique_ptr<Device>> devices_;
};

/// Has the contract of `find_gpus`.
GpuSearch search_for_gpus(GpuApi api);
/// Throws `UsageError` unless the device is driven by `api`.
void check_api(const Device& device, GpuApi api);

}  // namespace debrief::detail

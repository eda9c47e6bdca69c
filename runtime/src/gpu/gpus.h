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
  /// Pins a system memory's pages, if the devices gain from that and the settings allow it. They stay pinned
  /// while the result lives, which is null otherwise. Calls must not overlap.
  std::shared_ptr<void> pin(std::span<std::byte> memory, MemoryId id);

 private:
  const std::size_t pinnable_bytes_;
  std::size_t pinned_bytes_ = 0;
  std::vector<std::unique_ptr<Device>> devices_;
};

/// Has the contract of `find_gpus`.
GpuSearch search_for_gpus(GpuApi api);
/// Throws `UsageError` unless the device is driven by `api`.
void check_api(const Device& device, GpuApi api);

}  // namespace debrief::detail

// What GPUs have in common. For launching work on one, see <debrief/opencl.h> and <debrief/cuda.h>.
#pragma once

#include <debrief/profiling/regions.h>
#include <debrief/runtime/accessor.h>
#include <debrief/runtime/config.h>
#include <debrief/runtime/faults.h>

#include <string>
#include <vector>

#pragma GCC visibility push(default)

namespace debrief {

struct GpuInfo {
  GpuApi api = GpuApi::ANY;
  std::string name{};
  std::size_t memory_bytes = 0;  ///< All that the device has.
};

struct GpuSearch {
  std::vector<GpuInfo> gpus{};           ///< In the order that a runtime takes them.
  std::vector<std::string> obstacles{};  ///< For each API that was tried in vain, why.
};

/// The devices of `api`, or of the first API that has any. It loads the drivers, and needs no runtime.
GpuSearch find_gpus(GpuApi api = GpuApi::ANY);

/// A GPU's driver refused a call, or reported that work has failed.
class DeviceError : public ExecutionError {
 public:
  explicit DeviceError(const std::string& message);
};

/// Where one field of an instance lies in its GPU's memory.
struct GpuField {
  std::size_t offset = 0;  ///< The bytes from the start of the instance to the value at `bounds.lo`.
  Rect bounds{};
  Point strides{};  ///< The bytes from one value to the next in each dimension.
};

namespace detail {
GpuField locate_gpu_field(InstanceId instance, FieldID field, std::optional<std::size_t> value_bytes,
                          NumberType value_type = NumberType::NONE);
std::size_t begin_gpu_region(const RegionName& region);
void end_gpu_region(std::size_t call);
}  // namespace detail

/// Throws `UsageError` unless the instance is ready, is in a GPU's memory and has such a field.
inline GpuField gpu_field(RegionInstance instance, FieldID field) {
  return detail::locate_gpu_field(instance, field, std::nullopt);
}

/// A call of a region that encloses the device work which the task queues meanwhile. The device times it, and
/// the host does not wait. It must end before the task's body does.
class [[nodiscard]] ScopedGpuRegion {
 public:
  /// If the region is enabled, throws `DeviceError`, or `UsageError` except in a task on a GPU.
  explicit ScopedGpuRegion(Region region) {
    if (const detail::RegionName* name = region.if_enabled()) call_ = detail::begin_gpu_region(*name);
  }
  ScopedGpuRegion(const ScopedGpuRegion&) = delete;
  ScopedGpuRegion& operator=(const ScopedGpuRegion&) = delete;
  ~ScopedGpuRegion() {
    if (call_) detail::end_gpu_region(*call_);
  }

 private:
  std::optional<std::size_t> call_;
};

namespace this_task {
/// Waits for the device work that the calling task has queued so far, while its processor runs other tasks.
/// Cancellation does not cut it short. Throws `DeviceError`, or `UsageError` except in a task on a GPU.
void wait_for_gpu();
}  // namespace this_task

}  // namespace debrief

#pragma GCC visibility pop

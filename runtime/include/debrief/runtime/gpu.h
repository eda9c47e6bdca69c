/// @file
/// The GPU API that does not depend on the back end. To launch work, see `debrief/opencl.h` or
/// `debrief/cuda.h`.
///
///     const GpuSearch search = find_gpus();
///     for (const GpuInfo& gpu : search.gpus) std::cout << gpu.name << '\n';
///     for (const std::string& obstacle : search.obstacles) std::cerr << obstacle << '\n';
#pragma once

#include <debrief/profiling/regions.h>
#include <debrief/runtime/accessor.h>
#include <debrief/runtime/config.h>
#include <debrief/runtime/faults.h>

#include <string>
#include <vector>

#pragma GCC visibility push(default)

namespace debrief {

/// Describes one device.
struct GpuInfo {
  GpuApi api = GpuApi::ANY;
  std::string name{};
  std::size_t memory_bytes = 0;  ///< The device's total memory.
  /// Its position among the devices that the process sees. For CUDA, what `cudaSetDevice` takes.
  int ordinal = 0;
};

/// The result of `find_gpus`.
struct GpuSearch {
  std::vector<GpuInfo> gpus{};           ///< By `ordinal`.
  std::vector<std::string> obstacles{};  ///< For each API that gave no device, the reason.
  std::string driver{};  ///< For CUDA, the newest version that the driver supports, such as "CUDA 12.4".
  std::string cupti_obstacle{};  ///< For CUDA, why CUPTI cannot be used. Empty if it can.
};

/// Lists the devices of `api`; for `GpuApi::ANY`, those of the first API that has any. It loads the drivers,
/// and needs no runtime.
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

/// Returns where a field lies in device memory. Throws `UsageError` unless the instance is ready, is in a
/// GPU's memory and has this field.
inline GpuField gpu_field(RegionInstance instance, FieldID field) {
  return detail::locate_gpu_field(instance, field, std::nullopt);
}

/// Times, as one call of a region, the device work that the task queues during this object's lifetime. The
/// device takes the times, so the host does not wait. The object must be destroyed before the task's body
/// returns.
class [[nodiscard]] ScopedGpuRegion {
 public:
  /// Does nothing if the region is disabled. Otherwise it throws `UsageError` outside a GPU task, and
  /// `DeviceError` if the driver fails.
  explicit ScopedGpuRegion(Region region) {
    if (const detail::RegionName* name = region.if_enabled()) call_ = detail::begin_gpu_region(*name);
  }
  ScopedGpuRegion(const ScopedGpuRegion&) = delete;
  ScopedGpuRegion& operator=(const ScopedGpuRegion&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): it ends a region only where one can have begun.
  ~ScopedGpuRegion() {
    if (call_) detail::end_gpu_region(*call_);
  }

 private:
  std::optional<std::size_t> call_;
};

namespace this_task {
/// Waits for the device work that the calling task has queued so far; its processor runs other tasks
/// meanwhile. Cancellation does not end the wait. Throws `DeviceError` if the work failed, and `UsageError`
/// outside a GPU task.
void wait_for_gpu();
}  // namespace this_task

}  // namespace debrief

#pragma GCC visibility pop

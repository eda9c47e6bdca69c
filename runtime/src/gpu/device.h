// All that the runtime needs of a GPU's API. There is one implementation for OpenCL and one for CUDA.
#pragma once

#include <debrief/runtime/gpu.h>

#include <functional>
#include <memory>

#include "gpu/trace.h"
#include "operations/device_work.h"

namespace debrief::detail {

/// An instance's storage.
struct DeviceBuffer {
  std::shared_ptr<void> handle{};  ///< The API's own.
  std::string failure{};           ///< Why there is no handle, unless the instance is empty.
};

/// Values at equal distances, in a buffer or on the host.
struct DevicePlace {
  const DeviceBuffer* buffer = nullptr;
  std::size_t offset = 0;
  std::byte* host = nullptr;  ///< If there is no buffer.
  std::size_t pitch = 0;
};

/// One operation's commands on one device, which run in order. One thread at a time uses it, and destroys it
/// only when it is idle.
class DeviceQueue {
 public:
  DeviceQueue() = default;
  DeviceQueue(const DeviceQueue&) = delete;
  DeviceQueue& operator=(const DeviceQueue&) = delete;
  virtual ~DeviceQueue() = default;

  /// Queues a copy of `count` values of `bytes` each, with at least one side on this device. Throws
  /// `DeviceError`.
  virtual void copy(const DevicePlace& target, const DevicePlace& source, std::size_t bytes,
                    std::size_t count) = 0;

  // These report a failure through `error`, and take it as the end of the work.
  /// Marks the end of what has been queued, and sends it on its way.
  virtual void mark() = 0;
  virtual bool has_reached_mark() = 0;
  virtual void block_until_mark() = 0;
  /// For a timed queue that has reached its last mark. Nothing if the times are still on their way.
  virtual std::optional<DeviceTrace> take_trace() = 0;
  /// The API's own queue, if clients may use it directly.
virtual void* native_handle() { return nullptr; }

/// Has the device note when it gets this far.
  virtual void stamp() = 0;
  /// For a queue that has reached its last mark: an activity of no length for each stamp.
  virtual DeviceTrace trace_stamps() = 0;

  /// The driver's message about the first failure.
  const std::optional<std::string>& error() const { return error_; }

 protected:
  void fail(std::string message) {
    if (!error_) error_ = std::move(message);
  }

 private:
  std::optional<std::string> error_;
};

/// Thread-safe. It outlives its queues and buffers.
class Device : public TaskDevice {
 public:
  explicit Device(GpuInfo its_info) : info(std::move(its_info)) {}
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  void attach_thread() override {}
  /// For the bytes that the allocator has given to an instance.
  virtual DeviceBuffer create_buffer(std::size_t offset, std::size_t bytes) = 0;
  /// Throws `DeviceError`.
  virtual std::unique_ptr<DeviceQueue> open_queue(bool is_timed) = 0;

  const GpuInfo info;
};

/// A device that has been found but not set up.
struct DeviceOffer {
  GpuInfo info;
  std::function<std::unique_ptr<Device>(const Config&)> open;  ///< Throws `DeviceError`.
};

/// These throw `DeviceError` to say why there are none. Each exists only in a build with that API.
std::vector<DeviceOffer> find_cuda_devices();
std::vector<DeviceOffer> find_opencl_devices();

}  // namespace debrief::detail

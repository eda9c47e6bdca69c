// All that the runtime needs of a GPU's API. There is one implementation for OpenCL and one for CUDA.
#pragma once

#include <debrief/runtime/gpu.h>

#include <functional>
#include <memory>

#include "gpu/trace.h"
#include "operations/device_work.h"

namespace debrief::detail {

/// An instance's storage on a device.
struct DeviceBuffer {
  std::shared_ptr<void> handle{};  ///< A `cl_mem`, or a CUDA device address.
  /// The driver's error, if it refused. An empty instance has no handle either.
  std::string failure{};
};

/// One side of a copy: values that are `pitch` bytes apart, in a device buffer or on the host.
struct DevicePlace {
  const DeviceBuffer* buffer = nullptr;
  std::size_t offset = 0;
  std::byte* host = nullptr;  ///< Used if `buffer` is null.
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

  // The calls below do not throw for a driver's failure. They store it in `error`, and the work then counts
  // as ended.
  /// Marks the end of the commands queued so far, and submits them to the device.
  virtual void mark() = 0;
  /// Whether all the commands before the last `mark` have ended. Does not block.
  virtual bool has_reached_mark() = 0;
  virtual void block_until_mark() = 0;
  /// Returns the times of the commands, or nothing if the driver has yet to deliver them. The queue must be
  /// timed, and must have reached its last mark.
  virtual std::optional<DeviceTrace> take_trace() = 0;
  /// The API's own queue, if clients may use it directly.
  virtual void* native_handle() { return nullptr; }

  /// Queues a command that records the device's time when it is reached.
  virtual void stamp() = 0;
  /// Returns one zero-length activity for each `stamp`. The queue must have reached its last mark.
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

/// One GPU. It must outlive its queues and buffers. Thread-safe.
class Device : public TaskDevice {
 public:
  explicit Device(GpuInfo its_info) : info(std::move(its_info)) {}
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  void attach_thread() override {}
  /// Returns the storage for the range of this device's memory that the allocator gave to an instance.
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

/// List an API's devices, or throw `DeviceError` to say why that failed. Each function is defined only in a
/// build with that API.
std::vector<DeviceOffer> find_cuda_devices();
std::vector<DeviceOffer> find_opencl_devices();

}  // namespace debrief::detail

// All that the runtime needs of a GPU's API. There is one implementation for OpenCL and one for CUDA.
#pragma once

#include <debrief/runtime/gpu.h>

#include <algorithm>
#include <atomic>
#include <functional>
#include <memory>

#include "gpu/trace.h"
#include "operations/device_work.h"

namespace debrief::detail {

/// The alignment of an instance on a GPU. Libraries such as cuBLAS assume that of `cudaMalloc`.
inline constexpr std::size_t gpu_granule = 256;
constexpr std::size_t in_gpu_granules(std::size_t bytes) {
  return (bytes + gpu_granule - 1) / gpu_granule * gpu_granule;
}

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

/// The length of the shortest pattern that `value` repeats, among the powers of two and its own size.
inline std::size_t period_of(ByteSpan value) {
  for (std::size_t period = 1; value.size() % period == 0 && period < value.size(); period *= 2) {
    if (std::ranges::equal(value.first(value.size() - period), value.subspan(period))) return period;
  }
  return value.size();
}

/// Who puts commands on a queue.
enum class Client { TASK, RUNTIME };

/// The end of one operation's commands, which other operations on the device can follow. Thread-safe.
class DeviceMark {
 public:
  DeviceMark() = default;
  DeviceMark(const DeviceMark&) = delete;
  DeviceMark& operator=(const DeviceMark&) = delete;
  virtual ~DeviceMark() = default;

  /// True for the first caller, which may then put its commands on the API's same queue.
  bool claim_queue() { return !is_queue_claimed_.exchange(true); }

 private:
  std::atomic<bool> is_queue_claimed_{false};
};

/// One operation's commands on one device, which run in order. One thread at a time uses it, and destroys it
/// only when it is idle.
class DeviceQueue {
 public:
  DeviceQueue() = default;
  DeviceQueue(const DeviceQueue&) = delete;
  DeviceQueue& operator=(const DeviceQueue&) = delete;
  virtual ~DeviceQueue() = default;

  // These four throw `DeviceError`.
  /// Makes all the queue's commands run after a mark of the same device. Call it before the first command.
  virtual void follow(DeviceMark& leader) = 0;
  /// Queues a copy of `count` values of `bytes` each, with at least one side on this device.
  virtual void copy(const DevicePlace& target, const DevicePlace& source, std::size_t bytes,
                    std::size_t count) = 0;
  /// Queues one command that writes `value` to `count` places. Returns false if the API has none for them.
  virtual bool fill(const DevicePlace& target, ByteSpan value, std::size_t count) = 0;
  /// The API's own queue, if clients may use it directly.
  virtual void* native_handle() { return nullptr; }

  // The calls below do not throw for a driver's failure. They store it in `error`, and the work then counts
  // as ended.
  /// Says that no more commands will come. Returns false if there is nothing to wait for or to report.
  virtual bool close() { return true; }
  /// Marks the end of the commands queued so far, and submits them to the device.
  virtual void mark() = 0;
  /// Whether all the commands before the last `mark` have ended. Does not block.
  virtual bool has_reached_mark() = 0;
  virtual void block_until_mark() = 0;
  /// The last mark of a closed queue, or null if other work cannot safely follow it.
  virtual std::shared_ptr<DeviceMark> share_mark() = 0;
  /// Whether a task's commands may have any effect that the host can see.
  virtual bool touches_host() const = 0;
  /// The queue must be timed and closed, and must have reached its last mark.
  virtual QueueTrace take_trace() = 0;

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
  Device(GpuInfo its_info, std::size_t its_index) : info(std::move(its_info)), index(its_index) {}
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  std::unique_ptr<DeviceWork> begin_task(OperationRun& run) final;
  /// Returns the storage for the range of this device's memory that the allocator gave to an instance.
  virtual DeviceBuffer create_buffer(std::size_t offset, std::size_t bytes) = 0;
  virtual std::unique_ptr<DeviceQueue> open_queue(Client client, bool is_timed) = 0;

  /// Whether a copy from or to host memory that is not pinned is slow, and blocks its caller.
  virtual bool needs_pinned_memory() const { return false; }
  /// Pins host memory for all the API's devices, for as long as the result lives. Throws `DeviceError`.
  virtual std::shared_ptr<void> pin(std::span<std::byte> /*memory*/) { return nullptr; }

  const GpuInfo info;
  const std::size_t index;  ///< That of its processor and its memory.

 private:
  virtual void attach_thread() {}
  /// Whether a task's queue must be open before its body runs, to follow what that puts on other queues.
  virtual bool sees_other_queues() const { return false; }
};

/// A device that has been found but not set up.
struct DeviceOffer {
  GpuInfo info;
  bool is_gpu;
  std::function<std::unique_ptr<Device>(std::size_t index, const Config&)> open;  ///< Throws `DeviceError`.
};

/// The machine has no driver or no device for an API, as opposed to ones that we cannot use.
class NoSuchHardware : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

/// List an API's devices, or throw `DeviceError` to say why that failed. Each function is defined only in a
/// build with that API.
std::vector<DeviceOffer> find_cuda_devices();
std::vector<DeviceOffer> find_opencl_devices();
/// Adds what is known of the driver and of CUPTI. CUDA must have a device.
void describe_cuda_set_up(GpuSearch& search);

}  // namespace debrief::detail

// CUDA's devices.
#include "gpu/device.h"

#include <array>

#include "gpu/cuda/cupti.h"
#include "gpu/cuda/queue.h"

namespace debrief::detail {
namespace cu {
namespace {

struct PrimaryContext {
  explicit PrimaryContext(CUdevice its_device) : device(its_device) {
    driver.check(driver.cuDevicePrimaryCtxRetain(&handle, device), "creating a CUDA context");
  }
  PrimaryContext(const PrimaryContext&) = delete;
  PrimaryContext& operator=(const PrimaryContext&) = delete;
  ~PrimaryContext() { driver.cuDevicePrimaryCtxRelease(device); }

  const Driver& driver = Driver::get();
  const CUdevice device;
  CUcontext handle = nullptr;
};

/// All its instances share one allocation, since freeing device memory waits for all the device's work.
class CudaDevice final : public Device {
 public:
  CudaDevice(GpuInfo its_info, std::size_t its_index, CUdevice device, const Config& config)
      : Device(std::move(its_info), its_index),
        streams_{.uses_cupti = config.cupti && CallWatch::start(),
                 .trusts_kernels = config.gpu_lookahead == GpuLookahead::ON},
        context_(device) {
    streams_.context = context_.handle;
    const OwnCalls own(context_.handle);
    driver_.check(driver_.cuMemAlloc(&memory_, in_gpu_granules(config.gpu_memory_size)),
                  "allocating gpu_memory_size bytes");
  }

  ~CudaDevice() override {
    const OwnCalls own(context_.handle);
    streams_.spare_streams.clear();
    streams_.spare_events.clear();
    driver_.cuMemFree(memory_);
  }

  DeviceBuffer create_buffer(std::size_t offset, std::size_t /*bytes*/) override {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver's addresses are integers.
    return {std::shared_ptr<void>(std::shared_ptr<void>(), reinterpret_cast<void*>(memory_ + offset))};
  }

  std::unique_ptr<DeviceQueue> open_queue(Client client, bool is_timed) override {
    return std::make_unique<Queue>(streams_, client, is_timed);
  }

  void* save_thread_state() override {
    CUcontext current = nullptr;
    driver_.cuCtxGetCurrent(&current);
    return current;
  }
  void restore_thread_state(void* saved) override { driver_.cuCtxSetCurrent(static_cast<CUcontext>(saved)); }

  bool needs_pinned_memory() const override { return true; }

  std::shared_ptr<void> pin(std::span<std::byte> memory) override {
    const OwnCalls own(context_.handle);
    driver_.check(driver_.cuMemHostRegister(memory.data(), memory.size(), CU_MEMHOSTREGISTER_PORTABLE),
                  "pinning it");
    return {memory.data(), [context = context_.handle](void* pinned) {
              const OwnCalls later(context);
              Driver::get().cuMemHostUnregister(pinned);
            }};
  }

 private:
  // The thread stays in the relaxed mode, so that no body's call spoils a capture by another task.
  void attach_thread() override {
    driver_.cuCtxSetCurrent(context_.handle);
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    driver_.cuThreadExchangeStreamCaptureMode(&mode);
  }
  bool sees_other_queues() const override { return true; }

  const Driver& driver_ = Driver::get();
  Streams streams_;  // Before the context, so that CUPTI is on when that is created.
  const PrimaryContext context_;
  CUdeviceptr memory_ = 0;
};

}  // namespace
}  // namespace cu

std::vector<DeviceOffer> find_cuda_devices() {
  const cu::Driver& driver = cu::Driver::get();
  int count = 0;
  driver.check(driver.cuDeviceGetCount(&count), "counting devices");
  std::vector<DeviceOffer> offers;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    CUdevice device = 0;
    std::array<char, 256> name{};
    std::size_t memory_bytes = 0;
    driver.check(driver.cuDeviceGet(&device, ordinal), "listing devices");
    driver.check(driver.cuDeviceGetName(name.data(), name.size() - 1, device), "listing devices");
    driver.check(driver.cuDeviceTotalMem(&memory_bytes, device), "listing devices");
    const GpuInfo info{GpuApi::CUDA, name.data(), memory_bytes, ordinal};
    offers.push_back({info, true, [info, device](std::size_t index, const Config& config) {
                        return std::make_unique<cu::CudaDevice>(info, index, device, config);
                      }});
  }
  return offers;
}

void describe_cuda_set_up(GpuSearch& search) {
  search.driver = cu::describe_version(cu::Driver::get().version);
  try {
    cu::Cupti::get();
  } catch (const DeviceError& error) {
    search.cupti_obstacle = error.what();
  }
}

}  // namespace debrief::detail

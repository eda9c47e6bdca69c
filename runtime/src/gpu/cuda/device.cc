// CUDA's devices and streams.
#include "gpu/device.h"

#include <array>
#include <cmath>

#include "gpu/cuda/cupti.h"
#include "gpu/cuda/driver.h"
#include "gpu/pool.h"

namespace debrief::detail {
namespace cu {
namespace {

/// How long a finished operation waits for CUPTI's records, before it uses the looser times of its events.
constexpr Duration cupti_timeout = std::chrono::milliseconds(100);

/// A stream, and the events that bracket one operation's use of it.
struct Stream {
  explicit Stream(CUcontext its_context) : context(its_context) {}
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() {
    const InContext in(driver, context);
    for (CUevent event : {first, last}) {
      if (event != nullptr) driver.cuEventDestroy(event);
    }
    if (handle != nullptr) driver.cuStreamDestroy(handle);
  }

  const Driver& driver = Driver::get();
  CUcontext context;
  CUstream handle = nullptr;
  CUevent first = nullptr;
  CUevent last = nullptr;
};
using Streams = Pool<std::unique_ptr<Stream>>;

/// The host and the devices share one address space, so the driver can tell where an address is.
CUdeviceptr address_of(const DevicePlace& place) {
  return reinterpret_cast<CUdeviceptr>(place.buffer != nullptr ? place.buffer->handle.get() : place.host) +
         place.offset;
}

class Queue final : public DeviceQueue {
 public:
  /// Needs the stream's context to be current.
  Queue(std::unique_ptr<Stream> stream, Streams& spares, bool is_timed, bool uses_cupti)
      : stream_(std::move(stream)), spares_(spares), is_timed_(is_timed) {
    if (!is_timed) return;
    if (uses_cupti) watch_ = StreamWatch::start(stream_->context, handle());
    opened_ = Clock::now();
    record_failure(driver_.cuEventRecord(stream_->first, handle()));
  }

  // The stream is not reused while CUPTI's records are outstanding, or its next user would receive them.
  ~Queue() override {
    const InContext in(driver_, stream_->context);
    for (CUevent event : stamps_) driver_.cuEventDestroy(event);
    if (!error() && !watch_) spares_.give(std::move(stream_));
  }

  CUstream handle() const { return stream_->handle; }

  void copy(const DevicePlace& target, const DevicePlace& source, std::size_t bytes,
            std::size_t count) override {
    const InContext in(driver_, stream_->context);
    if (count > 1) {
      // The driver may refuse pitches that it has not chosen itself.
      const CUresult result = copy_rows(target, source, bytes, count);
      if (result != CUDA_ERROR_INVALID_VALUE) return driver_.check(result, "a strided copy");
    }
    for (std::size_t row = 0; row < count; ++row) {
      driver_.check(driver_.cuMemcpyAsync(address_of(target) + row * target.pitch,
                                          address_of(source) + row * source.pitch, bytes, handle()),
                    "a copy");
    }
  }

  CUresult copy_rows(const DevicePlace& target, const DevicePlace& source, std::size_t bytes,
                     std::size_t count) const {
    CUDA_MEMCPY2D rows{};  // NOLINT(bugprone-invalid-enum-default-initialization): both are set below.
    const auto describe = [](const DevicePlace& place, CUmemorytype& type, auto& host, CUdeviceptr& device) {
      type = place.buffer != nullptr ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
      host = place.host;
      device = address_of(place);
    };
    describe(source, rows.srcMemoryType, rows.srcHost, rows.srcDevice);
    describe(target, rows.dstMemoryType, rows.dstHost, rows.dstDevice);
    rows.srcPitch = source.pitch;
    rows.dstPitch = target.pitch;
    rows.WidthInBytes = bytes;
    rows.Height = count;
    return driver_.cuMemcpy2DAsync(&rows, handle());
  }

  void* native_handle() override { return handle(); }

  void mark() override {
    const InContext in(driver_, stream_->context);
    if (is_timed_) record_failure(driver_.cuEventRecord(stream_->last, handle()));
  }

  bool has_reached_mark() override {
    const InContext in(driver_, stream_->context);
    const CUresult result = driver_.cuStreamQuery(handle());
    if (result == CUDA_ERROR_NOT_READY) return false;
    record_failure(result);
    finished_ = Clock::now();
    return true;
  }

  void block_until_mark() override {
    const InContext in(driver_, stream_->context);
    record_failure(driver_.cuStreamSynchronize(handle()));
  }

  std::optional<DeviceTrace> take_trace() override {
    if (!watch_) return trace_by_events();
    std::optional<DeviceTrace> trace = watch_->take_trace();
    if (!trace && Duration(Clock::now() - finished_) < cupti_timeout) return std::nullopt;
    if (!trace) return trace_by_events();
    watch_.reset();
    // With no record at all, the stream may still have held work that CUPTI does not report.
    return trace->lacks_times || !trace->span.is_valid() ? trace_by_events() : trace;
  }

  void stamp() override {
    const InContext in(driver_, stream_->context);
    CUevent event = nullptr;
    record_failure(driver_.cuEventCreate(&event, CU_EVENT_DEFAULT));
    if (event == nullptr) return;
    if (stamps_.empty()) first_stamped_ = Clock::now();
    record_failure(driver_.cuEventRecord(stamps_.emplace_back(event), handle()));
  }

  // The driver gives elapsed times as single-precision milliseconds. Summing the short intervals between
  // neighbouring stamps keeps more precision than measuring each from the first.
  DeviceTrace trace_stamps() override {
    const InContext in(driver_, stream_->context);
    DeviceTrace trace;
    Timestamp time = 0;
    for (std::size_t i = 0; i < stamps_.size(); ++i) {
      float milliseconds = 0;
      trace.lacks_times |=
          i != 0 && driver_.cuEventElapsedTime(&milliseconds, stamps_[i - 1], stamps_[i]) != CUDA_SUCCESS;
      time += std::llround(1e6 * milliseconds);
      trace.add({.start_time = time, .end_time = time});
    }
    trace.anchor = {0, first_stamped_, std::max(first_stamped_, finished_ - time)};
    return trace;
  }

 private:
  void record_failure(CUresult result) {
    if (result != CUDA_SUCCESS) fail(driver_.describe(result));
  }

  /// The fallback without CUPTI. The two events give only a duration, which lies somewhere between the host
  /// recording the first and seeing the stream finish.
  DeviceTrace trace_by_events() const {
    const InContext in(driver_, stream_->context);
    DeviceTrace trace;
    float milliseconds = 0;
    trace.lacks_times =
        driver_.cuEventElapsedTime(&milliseconds, stream_->first, stream_->last) != CUDA_SUCCESS;
    const Timestamp length = std::llround(1e6 * milliseconds);
    trace.enclose(0, length);
    trace.anchor = {0, opened_, std::max(opened_, finished_ - length)};
    return trace;
  }

  const Driver& driver_ = Driver::get();
  std::unique_ptr<Stream> stream_;
  Streams& spares_;
  const bool is_timed_;
  std::unique_ptr<StreamWatch> watch_;
  Timestamp opened_ = 0;
  Timestamp finished_ = 0;
  std::vector<CUevent> stamps_;
  Timestamp first_stamped_ = 0;
};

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
  CudaDevice(GpuInfo its_info, CUdevice device, const Config& config)
      : Device(std::move(its_info)), context_(device), uses_cupti_(config.cupti) {
    const InContext in(driver_, context_.handle);
    driver_.check(driver_.cuMemAlloc(&memory_, config.gpu_memory_size), "allocating gpu_memory_size bytes");
  }

  ~CudaDevice() override {
    const InContext in(driver_, context_.handle);
    driver_.cuMemFree(memory_);
  }

  void attach_thread() override { driver_.cuCtxSetCurrent(context_.handle); }

  DeviceBuffer create_buffer(std::size_t offset, std::size_t /*bytes*/) override {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver's addresses are integers.
    return {std::shared_ptr<void>(std::shared_ptr<void>(), reinterpret_cast<void*>(memory_ + offset))};
  }

  std::unique_ptr<DeviceQueue> open_queue(bool is_timed) override {
    const InContext in(driver_, context_.handle);
    // Separate pools, or a timed operation could receive the late CUPTI records of an untimed one.
    Streams& spares = is_timed ? timed_spares_ : spares_;
    std::unique_ptr<Stream> stream = spares.take();
    if (!stream) {
      stream = std::make_unique<Stream>(context_.handle);
      driver_.check(driver_.cuStreamCreate(&stream->handle, CU_STREAM_NON_BLOCKING), "creating a stream");
      for (CUevent* event : {&stream->first, &stream->last})
        driver_.check(driver_.cuEventCreate(event, CU_EVENT_DEFAULT), "creating an event");
    }
    return std::make_unique<Queue>(std::move(stream), spares, is_timed, uses_cupti_);
  }

 private:
  const Driver& driver_ = Driver::get();
  const PrimaryContext context_;
  const bool uses_cupti_;
  CUdeviceptr memory_ = 0;
  Streams spares_;
  Streams timed_spares_;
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
    const GpuInfo info{GpuApi::CUDA, name.data(), memory_bytes};
    offers.push_back({info, [info, device](const Config& config) {
                        return std::make_unique<cu::CudaDevice>(info, device, config);
                      }});
  }
  return offers;
}

}  // namespace debrief::detail

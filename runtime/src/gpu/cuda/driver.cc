#include "gpu/cuda/driver.h"

#include <fmt/format.h>

#include "gpu/device.h"

namespace debrief::detail::cu {
namespace {

constinit thread_local const OwnCalls* innermost_own_calls = nullptr;

const char* driver_file() {
  constexpr const char* file = "libcuda.so.1";
  if (dlopen(file, RTLD_NOW) == nullptr) throw NoSuchHardware(dlerror());
  return file;
}

}  // namespace

std::string describe_version(int version) {
  return fmt::format("CUDA {}.{}", version / 1000, version % 1000 / 10);
}

Driver::Driver() : Library(driver_file()) {
  const CUresult started = cuInit(0);
  if (started == CUDA_ERROR_NO_DEVICE || started == CUDA_ERROR_STUB_LIBRARY)
    throw NoSuchHardware(describe(started));
  check(started, "starting the driver");
  check(cuDriverGetVersion(&version), "asking the driver for its version");
  if (version < 12000)
    throw DeviceError(fmt::format("the driver supports only {}, and Debrief needs CUDA 12.0: update it",
                                  describe_version(version)));
}

const Driver& Driver::get() {
  static const Driver driver;
  return driver;
}

std::string Driver::describe(CUresult result) const {
  const char* name = nullptr;
  const char* text = nullptr;
  cuGetErrorName(result, &name);
  cuGetErrorString(result, &text);
  if (name == nullptr || text == nullptr) return "CUDA error " + std::to_string(result);
  return std::string(name) + ": " + text;
}

bool Driver::has_active_context() const {
  int count = 0;
  cuDeviceGetCount(&count);
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    CUdevice device = 0;
    unsigned flags = 0;
    int is_active = 0;
    if (cuDeviceGet(&device, ordinal) == CUDA_SUCCESS) cuDevicePrimaryCtxGetState(device, &flags, &is_active);
    if (is_active != 0) return true;
  }
  return false;
}

OwnCalls::OwnCalls(CUcontext context, Records* its_records)
    : records(its_records),
      outer_(std::exchange(innermost_own_calls, this)),
      is_pushed_(Driver::loaded().cuCtxPushCurrent(context) == CUDA_SUCCESS) {
  Driver::loaded().cuThreadExchangeStreamCaptureMode(&mode_);
}

OwnCalls::~OwnCalls() {
  const Driver& driver = Driver::loaded();
  driver.cuThreadExchangeStreamCaptureMode(&mode_);
  CUcontext popped = nullptr;
  if (is_pushed_) driver.cuCtxPopCurrent(&popped);
  innermost_own_calls = outer_;
}

const OwnCalls* OwnCalls::current() { return innermost_own_calls; }

}  // namespace debrief::detail::cu

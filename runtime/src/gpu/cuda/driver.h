#pragma once

#include <cuda.h>

#include "gpu/cuda/library.h"

namespace debrief::detail::cu {

/// CUDA's driver API. We use each device's primary context, which the client's runtime API calls share.
struct Driver : Library {
  /// Throws `DeviceError` if there is no driver, and tries again at the next call.
  static const Driver& get() {
    static const Driver driver;
    return driver;
  }

  std::string describe(CUresult result) const {
    const char* name = nullptr;
    const char* text = nullptr;
    cuGetErrorName(result, &name);
    cuGetErrorString(result, &text);
    if (name == nullptr || text == nullptr) return "CUDA error " + std::to_string(result);
    return std::string(name) + ": " + text;
  }
  void check(CUresult result, std::string_view what) const {
    if (result != CUDA_SUCCESS) throw DeviceError(std::string(what) + " failed with " + describe(result));
  }

  DEBRIEF_IMPORT(cuInit);
  DEBRIEF_IMPORT(cuGetErrorName);
  DEBRIEF_IMPORT(cuGetErrorString);
  DEBRIEF_IMPORT(cuDeviceGetCount);
  DEBRIEF_IMPORT(cuDeviceGet);
  DEBRIEF_IMPORT(cuDeviceGetName);
  DEBRIEF_IMPORT(cuDeviceTotalMem);
  DEBRIEF_IMPORT(cuDevicePrimaryCtxRetain);
  DEBRIEF_IMPORT(cuDevicePrimaryCtxRelease);
  DEBRIEF_IMPORT(cuCtxSetCurrent);
  DEBRIEF_IMPORT(cuCtxPushCurrent);
  DEBRIEF_IMPORT(cuCtxPopCurrent);
  DEBRIEF_IMPORT(cuMemAlloc);
  DEBRIEF_IMPORT(cuMemFree);
  DEBRIEF_IMPORT(cuMemcpyAsync);
  DEBRIEF_IMPORT(cuMemcpy2DAsync);
  DEBRIEF_IMPORT(cuStreamCreate);
  DEBRIEF_IMPORT(cuStreamDestroy);
  DEBRIEF_IMPORT(cuStreamQuery);
  DEBRIEF_IMPORT(cuStreamSynchronize);
  DEBRIEF_IMPORT(cuEventCreate);
  DEBRIEF_IMPORT(cuEventDestroy);
  DEBRIEF_IMPORT(cuEventRecord);
  DEBRIEF_IMPORT(cuEventElapsedTime);

 private:
  Driver() : Library("libcuda.so.1") { check(cuInit(0), "starting the driver"); }
};

/// Makes a context the thread's current one for a scope.
class InContext {
 public:
  InContext(const Driver& driver, CUcontext context)
      : driver_(driver), is_pushed_(driver.cuCtxPushCurrent(context) == CUDA_SUCCESS) {}
  InContext(const InContext&) = delete;
  InContext& operator=(const InContext&) = delete;
  ~InContext() {
    CUcontext popped = nullptr;
    if (is_pushed_) driver_.cuCtxPopCurrent(&popped);
  }

 private:
  const Driver& driver_;
  const bool is_pushed_;
};

}  // namespace debrief::detail::cu

#pragma once

#include <cuda.h>

#include "gpu/cuda/library.h"

namespace debrief::detail::cu {

/// CUDA's driver API. We use each device's primary context, which the client's runtime API calls share.
struct Driver : Library {
  /// Throws `DeviceError` if there is no driver, and tries again at the next call.
  static const Driver& get();
  /// For code that can only run once `get` has succeeded.
  static const Driver& loaded() noexcept { return get(); }  // NOLINT(bugprone-exception-escape)

  std::string describe(CUresult result) const;
  /// Whether the process has begun to use any device.
  bool has_active_context() const;
  void check(CUresult result, std::string_view what) const {
    if (result != CUDA_SUCCESS) throw DeviceError(std::string(what) + " failed with " + describe(result));
  }

  DEBRIEF_IMPORT(cuInit);
  DEBRIEF_IMPORT(cuDriverGetVersion);
  DEBRIEF_IMPORT(cuGetErrorName);
  DEBRIEF_IMPORT(cuGetErrorString);
  DEBRIEF_IMPORT(cuDeviceGetCount);
  DEBRIEF_IMPORT(cuDeviceGet);
  DEBRIEF_IMPORT(cuDeviceGetName);
  DEBRIEF_IMPORT(cuDeviceTotalMem);
  DEBRIEF_IMPORT(cuDevicePrimaryCtxRetain);
  DEBRIEF_IMPORT(cuDevicePrimaryCtxRelease);
  DEBRIEF_IMPORT(cuDevicePrimaryCtxGetState);
  DEBRIEF_IMPORT(cuCtxGetCurrent);
  DEBRIEF_IMPORT(cuCtxSetCurrent);
  DEBRIEF_IMPORT(cuCtxPushCurrent);
  DEBRIEF_IMPORT(cuCtxPopCurrent);
  DEBRIEF_IMPORT(cuThreadExchangeStreamCaptureMode);
  DEBRIEF_IMPORT(cuMemAlloc);
  DEBRIEF_IMPORT(cuMemFree);
  DEBRIEF_IMPORT(cuMemHostRegister);
  DEBRIEF_IMPORT(cuMemHostUnregister);
  DEBRIEF_IMPORT(cuMemcpyAsync);
  DEBRIEF_IMPORT(cuMemcpy2DAsync);
  DEBRIEF_IMPORT(cuMemsetD8Async);
  DEBRIEF_IMPORT(cuMemsetD16Async);
  DEBRIEF_IMPORT(cuMemsetD32Async);
  DEBRIEF_IMPORT(cuMemsetD2D8Async);
  DEBRIEF_IMPORT(cuMemsetD2D16Async);
  DEBRIEF_IMPORT(cuMemsetD2D32Async);
  DEBRIEF_IMPORT(cuStreamCreate);
  DEBRIEF_IMPORT(cuStreamDestroy);
  DEBRIEF_IMPORT(cuStreamSynchronize);
  DEBRIEF_IMPORT(cuStreamWaitEvent);
  DEBRIEF_IMPORT(cuStreamIsCapturing);
  DEBRIEF_IMPORT(cuEventCreate);
  DEBRIEF_IMPORT(cuEventDestroy);
  DEBRIEF_IMPORT(cuEventRecord);
  DEBRIEF_IMPORT(cuEventQuery);
  DEBRIEF_IMPORT(cuEventSynchronize);
  /// The first version of the call. CUDA 13's header names the second, which drivers before 12.8 lack.
  decltype(&::cuEventElapsedTime) elapsed_time = find<decltype(elapsed_time)>("cuEventElapsedTime");

  int version = 0;  ///< The newest CUDA that it supports, in the form of `CUDA_VERSION`.

 private:
  Driver();
};

/// Gives "CUDA 12.4" for 12040.
std::string describe_version(int version);

class Records;

/// A scope for the runtime's own calls to the driver, in which the thread must not be suspended. The calls
/// use `context`, count as no task's, and neither spoil a graph capture by another task nor fail because of
/// one.
class OwnCalls {
 public:
  /// `its_records` gathers the times of the work that the calls start.
  explicit OwnCalls(CUcontext context, Records* its_records = nullptr);
  OwnCalls(const OwnCalls&) = delete;
  OwnCalls& operator=(const OwnCalls&) = delete;
  ~OwnCalls();

  /// The calling thread's innermost scope, or null.
  static const OwnCalls* current();

  Records* const records;

 private:
  const OwnCalls* const outer_;
  const bool is_pushed_;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;  // Within the scope, the mode to restore.
};

}  // namespace debrief::detail::cu

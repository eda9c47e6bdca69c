// The driver's entry points for errors, devices and contexts.
#include <array>
#include <cstdio>
#include <cstdlib>
#include <sstream>

#include "device.h"

namespace stand_in {
namespace {

/// Trivially destructible, since calls may come while a thread's other variables are being destroyed.
struct ContextStack {
  std::array<CUcontext, 32> contexts;
  std::size_t depth;
};
thread_local ContextStack stack{};

CUctx_st& primary_context(CUdevice device) {
  require(driver().is_initialized, CUDA_ERROR_NOT_INITIALIZED);
  require(driver().contexts.contains(device), CUDA_ERROR_INVALID_DEVICE);
  return driver().contexts.at(device);
}

/// As in CUDA, the list ends at its first invalid entry.
void find_devices() {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  std::istringstream list(visible != nullptr ? visible : "0,1");
  for (std::string entry; std::getline(list, entry, ',') && (entry == "0" || entry == "1");) {
    const auto device = static_cast<CUdevice>(driver().contexts.size());
    driver().contexts[device].device = device;
    driver().contexts[device].physical_device = entry == "1" ? 1 : 0;
  }
}

struct ErrorText {
  CUresult error;
  const char* name;
  const char* text;
};

ErrorText describe(CUresult error) {
#define ERROR_TEXT(error, text) (ErrorText{error, #error, text})
  for (const ErrorText& known : {
           ERROR_TEXT(CUDA_SUCCESS, "no error"),
           ERROR_TEXT(CUDA_ERROR_INVALID_VALUE, "invalid argument"),
           ERROR_TEXT(CUDA_ERROR_OUT_OF_MEMORY, "out of memory"),
           ERROR_TEXT(CUDA_ERROR_NOT_INITIALIZED, "initialization error"),
           ERROR_TEXT(CUDA_ERROR_NO_DEVICE, "no CUDA-capable device is detected"),
           ERROR_TEXT(CUDA_ERROR_INVALID_DEVICE, "invalid device ordinal"),
           ERROR_TEXT(CUDA_ERROR_INVALID_CONTEXT, "invalid device context"),
           ERROR_TEXT(CUDA_ERROR_INVALID_HANDLE, "invalid resource handle"),
           ERROR_TEXT(CUDA_ERROR_ILLEGAL_STATE, "the operation cannot be performed in the present state"),
           ERROR_TEXT(CUDA_ERROR_NOT_READY, "device not ready"),
           ERROR_TEXT(CUDA_ERROR_CONTEXT_IS_DESTROYED, "context is destroyed"),
           ERROR_TEXT(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED, "the memory is already mapped"),
           ERROR_TEXT(CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED, "the memory is not registered"),
           ERROR_TEXT(CUDA_ERROR_LAUNCH_FAILED, "unspecified launch failure"),
           ERROR_TEXT(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "not permitted when stream is capturing"),
           ERROR_TEXT(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "there was a previous error during capture"),
           ERROR_TEXT(CUDA_ERROR_STREAM_CAPTURE_MERGE, "two captures would be merged"),
           ERROR_TEXT(CUDA_ERROR_STREAM_CAPTURE_UNMATCHED, "the capture was not begun in this stream"),
           ERROR_TEXT(CUDA_ERROR_STREAM_CAPTURE_ISOLATION, "dependency created on uncaptured work"),
           ERROR_TEXT(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "the legacy stream would depend on a capture"),
           ERROR_TEXT(CUDA_ERROR_CAPTURED_EVENT, "the event was last recorded in a capturing stream"),
           ERROR_TEXT(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, "the capture was begun by another thread"),
       }) {
    if (known.error == error) return known;
  }
#undef ERROR_TEXT
  return {error, nullptr, nullptr};
}

}  // namespace

void require(bool condition, CUresult error) {
  if (!condition) throw Refusal{error};
}

CUcontext current_context() { return stack.depth == 0 ? nullptr : stack.contexts.at(stack.depth - 1); }

CUcontext usable(CUcontext context) {
  require(driver().is_initialized, CUDA_ERROR_NOT_INITIALIZED);
  require(context != nullptr, CUDA_ERROR_INVALID_CONTEXT);
  require(context->references != 0, CUDA_ERROR_CONTEXT_IS_DESTROYED);
  require(context->sticky_error == CUDA_SUCCESS, context->sticky_error);
  return context;
}

}  // namespace stand_in

using namespace stand_in;

extern "C" {

CUresult cuGetErrorName(CUresult error, const char** name) {
  return DRIVER_CALL(cuGetErrorName, error, name).run([&] {
    *name = describe(error).name;
    require(*name != nullptr);
  });
}

CUresult cuGetErrorString(CUresult error, const char** text) {
  return DRIVER_CALL(cuGetErrorString, error, text).run([&] {
    *text = describe(error).text;
    require(*text != nullptr);
  });
}

CUresult cuInit(unsigned flags) {
  return DRIVER_CALL(cuInit, flags).run([&] {
    require(flags == 0);
    if (driver().is_initialized) return;
    find_devices();
    require(!driver().contexts.empty(), CUDA_ERROR_NO_DEVICE);
    driver().is_initialized = true;
    std::thread(run_devices).detach();
  });
}

CUresult cuDriverGetVersion(int* version) {
  return DRIVER_CALL(cuDriverGetVersion, version).run([&] {
    static const char* const setting = std::getenv("STAND_IN_DRIVER_VERSION");
    *version = setting != nullptr ? std::stoi(setting) : CUDA_VERSION;
  });
}

CUresult cuDeviceGetCount(int* count) {
  return DRIVER_CALL(cuDeviceGetCount, count).run([&] {
    require(driver().is_initialized, CUDA_ERROR_NOT_INITIALIZED);
    *count = static_cast<int>(driver().contexts.size());
  });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return DRIVER_CALL(cuDeviceGet, device, ordinal).run([&] { *device = primary_context(ordinal).device; });
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  return DRIVER_CALL(cuDeviceGetName, name, length, device).run([&] {
    std::snprintf(name, length, "Stand-in GPU %d", primary_context(device).physical_device);
  });
}

CUresult cuDeviceTotalMem_v2(size_t* bytes, CUdevice device) {
  return DRIVER_CALL(cuDeviceTotalMem_v2, bytes, device).run([&] {
    primary_context(device);
    *bytes = device_bytes;
  });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* handle, CUdevice device) {
  return DRIVER_CALL(cuDevicePrimaryCtxRetain, handle, device).run([&] {
    static std::uint32_t last_id = 0;
    CUctx_st& context = primary_context(device);
    if (context.references++ == 0) {
      context.id = ++last_id;
      context.legacy_stream = create_stream(&context, true);
    }
    *handle = &context;
  });
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) {
  return DRIVER_CALL(cuDevicePrimaryCtxRelease_v2, device).run([&](Lock& lock) {
    CUctx_st& context = primary_context(device);
    require(context.references != 0, CUDA_ERROR_INVALID_CONTEXT);
    if (context.references == 1) wait_for_all(lock, &context);
    if (--context.references != 0) return;
    const auto belongs = [&](const auto& entry) { return entry.second.context == &context; };
    std::erase_if(driver().streams, belongs);
    std::erase_if(driver().events, belongs);
    free_all_memory(&context);
    context.per_thread_streams.clear();
    context.sticky_error = CUDA_SUCCESS;
  });
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* is_active) {
  return DRIVER_CALL(cuDevicePrimaryCtxGetState, device, flags, is_active).run([&] {
    *is_active = primary_context(device).references != 0 ? 1 : 0;
    *flags = 0;
  });
}

CUresult cuCtxSetCurrent(CUcontext context) {
  return DRIVER_CALL(cuCtxSetCurrent, context).run([&] {
    if (stack.depth != 0) --stack.depth;
    if (context != nullptr) stack.contexts.at(stack.depth++) = context;
  });
}

CUresult cuCtxPushCurrent_v2(CUcontext context) {
  return DRIVER_CALL(cuCtxPushCurrent_v2, context).run([&] {
    require(context != nullptr);
    stack.contexts.at(stack.depth++) = context;
  });
}

CUresult cuCtxPopCurrent_v2(CUcontext* context) {
  return DRIVER_CALL(cuCtxPopCurrent_v2, context).run([&] {
    require(stack.depth != 0, CUDA_ERROR_INVALID_CONTEXT);
    if (context != nullptr) *context = current_context();
    --stack.depth;
  });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  return DRIVER_CALL(cuCtxGetCurrent, context).run([&] { *context = current_context(); });
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return DRIVER_CALL(cuCtxGetDevice, device).run([&] {
    require(current_context() != nullptr, CUDA_ERROR_INVALID_CONTEXT);
    *device = current_context()->device;
  });
}

CUresult cuCtxSynchronize() {
  const DriverCall<std::nullptr_t> call{CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize, "cuCtxSynchronize",
                                        nullptr};
  return call.run([](Lock& lock) {
    CUcontext context = usable(current_context());
    for (const auto& [handle, stream] : driver().streams) {
      if (stream.context == context) forbid_in(stream.capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    }
    check_unsafe_call();
    wait_for_all(lock, context);
    usable(context);
  });
}

}  // extern "C"

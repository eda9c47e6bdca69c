// The stand-in for the CUDA runtime. Like the real one it works through the driver's entry points, in the
// thread's current context, and never releases a primary context that it has used.
#include <cuda_runtime_api.h>

#include <array>
#include <map>
#include <mutex>
#include <utility>

#include "twins.h"

#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end);
extern "C" decltype(cuLaunchKernel) cuLaunchKernel_ptsz;

namespace stand_in {
namespace {

struct LaunchShape {
  dim3 grid;
  dim3 block;
  std::size_t shared_bytes = 0;
  cudaStream_t stream = nullptr;
};
thread_local std::array<LaunchShape, 4> shapes;
thread_local std::size_t shape_count = 0;
thread_local cudaError_t last_error = cudaSuccess;

/// By the address of the host's stub. It is filled before `main` starts, and only read afterwards.
std::map<const void*, CUfunc_st>& kernels() {
  static auto& registered = *new std::map<const void*, CUfunc_st>();
  return registered;
}

CUresult retain(int device, CUcontext& context) {
  static std::array<std::atomic<CUcontext>, 2> retained{};
  if (device < 0 || device >= std::ssize(retained)) return CUDA_ERROR_INVALID_DEVICE;
  context = retained.at(device);
  if (context != nullptr) return CUDA_SUCCESS;
  CUresult result = cuInit(0);
  if (result == CUDA_SUCCESS) result = cuDevicePrimaryCtxRetain(&context, device);
  retained.at(device) = context;
  return result;
}

CUresult set_device(int device) {
  CUcontext context = nullptr;
  const CUresult result = retain(device, context);
  return result == CUDA_SUCCESS ? cuCtxSetCurrent(context) : result;
}

CUresult ensure_context() {
  thread_local CUcontext known = nullptr;
  if (current_context() == nullptr) return set_device(0);
  if (current_context() == known) return CUDA_SUCCESS;
  CUdevice device = 0;
  cuCtxGetDevice(&device);
  return retain(device, known);
}

/// Runs an entry point's body between CUPTI's callbacks. The two APIs give an error the same number.
template <class Parameters>
struct RuntimeCall {
  CUpti_CallbackId id;
  const char* name;
  Parameters parameters;

  template <class Body>
  cudaError_t run(const Body& body, const char* symbol = nullptr) const {
    TracedCall call(CUPTI_CB_DOMAIN_RUNTIME_API, id, name,
                    std::is_null_pointer_v<Parameters> ? nullptr : &parameters, symbol);
    auto result = static_cast<cudaError_t>(ensure_context());
    if (result == cudaSuccess) result = static_cast<cudaError_t>(body());
    if (result != cudaSuccess && result != cudaErrorNotReady) last_error = result;
    return call.finish(result);
  }
};

#define RUNTIME_CALL(function, version, ...)   \
  (RuntimeCall<function##_##version##_params>{ \
      CUPTI_RUNTIME_TRACE_CBID_##function##_##version, #function, {__VA_ARGS__}})

template <class Parameters>
cudaError_t launch_through(decltype(cuLaunchKernel)* entry, const RuntimeCall<Parameters>& call) {
  const Parameters& launch = call.parameters;
  CUfunc_st& kernel = kernels().at(launch.func);
  if (kernel.twin == nullptr) misuse(std::string("there is no twin of the kernel ") + kernel.name);
  const auto body = [&] {
    const dim3 grid = launch.gridDim;
    const dim3 block = launch.blockDim;
    const std::uint64_t threads = std::uint64_t{block.x} * block.y * block.z;
    if (threads == 0 || threads > 1024 || grid.x == 0 || grid.y == 0 || grid.z == 0)
      return cudaErrorInvalidConfiguration;
    return static_cast<cudaError_t>(entry(&kernel, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                                          launch.sharedMem, launch.stream, launch.args, nullptr));
  };
  return call.run(body, kernel.name);
}

CUdeviceptr device_address(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

}  // namespace
}  // namespace stand_in

using namespace stand_in;

extern "C" {

// What nvcc's generated code calls.

void** __cudaRegisterFatBinary(void* /*binary*/) {
  static void* handle = nullptr;
  return &handle;
}
void __cudaRegisterFatBinaryEnd(void** /*handle*/) {}
void __cudaUnregisterFatBinary(void** /*handle*/) {}
char __cudaInitModule(void** /*handle*/) { return 1; }

void __cudaRegisterFunction(void** /*handle*/, const char* stub, char* /*function*/, const char* name,
                            int /*thread_limit*/, uint3* /*thread*/, uint3* /*block*/, dim3* /*block_size*/,
                            dim3* /*grid_size*/, int* /*warp_size*/) {
  kernels()[stub] = {name, find_twin(name)};
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream) {
  shapes.at(shape_count++) = {grid, block, shared_bytes, stream};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes, void* stream) {
  const LaunchShape& shape = shapes.at(--shape_count);
  *grid = shape.grid;
  *block = shape.block;
  *shared_bytes = shape.shared_bytes;
  *static_cast<cudaStream_t*>(stream) = shape.stream;
  return cudaSuccess;
}

cudaError_t cudaLaunchKernel(const void* stub, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
                             cudaStream_t stream) {
  return launch_through(cuLaunchKernel, RUNTIME_CALL(cudaLaunchKernel, v7000, stub, grid, block, arguments,
                                                     shared_bytes, stream));
}

cudaError_t cudaLaunchKernel_ptsz(const void* stub, dim3 grid, dim3 block, void** arguments,
                                  size_t shared_bytes, cudaStream_t stream) {
  return launch_through(cuLaunchKernel_ptsz, RUNTIME_CALL(cudaLaunchKernel_ptsz, v7000, stub, grid, block,
                                                          arguments, shared_bytes, stream));
}

// Here a kernel's handle is the address of its stub.
cudaError_t __cudaGetKernel(const void** kernel, const void* stub) {
  *kernel = stub;
  return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                               size_t shared_bytes, cudaStream_t stream) {
  return cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
}

cudaError_t __cudaLaunchKernel_ptsz(const void* kernel, dim3 grid, dim3 block, void** arguments,
                                    size_t shared_bytes, cudaStream_t stream) {
  return cudaLaunchKernel_ptsz(kernel, grid, block, arguments, shared_bytes, stream);
}

// What clients call.

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }

cudaError_t cudaDeviceSynchronize() {
  return RuntimeCall<std::nullptr_t>{CUPTI_RUNTIME_TRACE_CBID_cudaDeviceSynchronize_v3020,
                                     "cudaDeviceSynchronize", nullptr}
      .run(cuCtxSynchronize);
}

cudaError_t cudaMemcpy(void* target, const void* source, size_t bytes, cudaMemcpyKind kind) {
  return RUNTIME_CALL(cudaMemcpy, v3020, target, source, bytes, kind).run([&] {
    if (kind == cudaMemcpyHostToDevice) return cuMemcpyHtoD(device_address(target), source, bytes);
    if (kind == cudaMemcpyDeviceToHost) return cuMemcpyDtoH(target, device_address(source), bytes);
    return (kind == cudaMemcpyDeviceToDevice ? cuMemcpyDtoD : cuMemcpy)(device_address(target),
                                                                        device_address(source), bytes);
  });
}

cudaError_t cudaMemcpyAsync(void* target, const void* source, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return RUNTIME_CALL(cudaMemcpyAsync, v3020, target, source, bytes, kind, stream).run([&] {
    if (kind == cudaMemcpyHostToDevice)
      return cuMemcpyHtoDAsync(device_address(target), source, bytes, stream);
    if (kind == cudaMemcpyDeviceToHost)
      return cuMemcpyDtoHAsync(target, device_address(source), bytes, stream);
    return (kind == cudaMemcpyDeviceToDevice ? cuMemcpyDtoDAsync : cuMemcpyAsync)(
        device_address(target), device_address(source), bytes, stream);
  });
}

cudaError_t cudaSetDevice(int device) {
  return RUNTIME_CALL(cudaSetDevice, v3020, device).run([&] { return set_device(device); });
}

cudaError_t cudaGetDevice(int* device) {
  return RUNTIME_CALL(cudaGetDevice, v3020, device).run([&] { return cuCtxGetDevice(device); });
}

cudaError_t cudaMalloc(void** memory, size_t bytes) {
  return RUNTIME_CALL(cudaMalloc, v3020, memory, bytes).run([&] {
    return cuMemAlloc(reinterpret_cast<CUdeviceptr*>(memory), bytes);
  });
}

cudaError_t cudaMallocManaged(void** memory, size_t bytes, unsigned flags) {
  return RUNTIME_CALL(cudaMallocManaged, v6000, memory, bytes, flags).run([&] {
    return cuMemAllocManaged(reinterpret_cast<CUdeviceptr*>(memory), bytes, flags);
  });
}

cudaError_t cudaMallocHost(void** memory, size_t bytes) {
  return RUNTIME_CALL(cudaMallocHost, v3020, memory, bytes).run([&] {
    return cuMemHostAlloc(memory, bytes, 0);
  });
}

cudaError_t cudaHostAlloc(void** memory, size_t bytes, unsigned flags) {
  return RUNTIME_CALL(cudaHostAlloc, v3020, memory, bytes, flags).run([&] {
    return cuMemHostAlloc(memory, bytes, flags);
  });
}

cudaError_t cudaFree(void* memory) {
  return RUNTIME_CALL(cudaFree, v3020, memory).run([&] {
    return memory != nullptr ? cuMemFree(device_address(memory)) : CUDA_SUCCESS;
  });
}

cudaError_t cudaFreeHost(void* memory) {
  return RUNTIME_CALL(cudaFreeHost, v3020, memory).run([&] { return cuMemFreeHost(memory); });
}

cudaError_t cudaHostRegister(void* memory, size_t bytes, unsigned flags) {
  return RUNTIME_CALL(cudaHostRegister, v4000, memory, bytes, flags).run([&] {
    return cuMemHostRegister(memory, bytes, flags);
  });
}

cudaError_t cudaHostUnregister(void* memory) {
  return RUNTIME_CALL(cudaHostUnregister, v4000, memory).run([&] { return cuMemHostUnregister(memory); });
}

cudaError_t cudaMemsetAsync(void* target, int value, size_t bytes, cudaStream_t stream) {
  return RUNTIME_CALL(cudaMemsetAsync, v3020, target, value, bytes, stream).run([&] {
    return cuMemsetD8Async(device_address(target), value, bytes, stream);
  });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return RUNTIME_CALL(cudaStreamCreateWithFlags, v5000, stream, flags).run([&] {
    return cuStreamCreate(stream, flags);
  });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return RUNTIME_CALL(cudaStreamDestroy, v5050, stream).run([&] { return cuStreamDestroy(stream); });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return RUNTIME_CALL(cudaStreamSynchronize, v3020, stream).run([&] { return cuStreamSynchronize(stream); });
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return RUNTIME_CALL(cudaStreamQuery, v3020, stream).run([&] { return cuStreamQuery(stream); });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  return RUNTIME_CALL(cudaStreamWaitEvent, v3020, stream, event, flags).run([&] {
    return cuStreamWaitEvent(stream, event, flags);
  });
}

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  return RUNTIME_CALL(cudaEventCreate, v3020, event).run([&] { return cuEventCreate(event, 0); });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return RUNTIME_CALL(cudaEventCreateWithFlags, v3020, event, flags).run([&] {
    return cuEventCreate(event, flags);
  });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return RUNTIME_CALL(cudaEventDestroy, v3020, event).run([&] { return cuEventDestroy(event); });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return RUNTIME_CALL(cudaEventRecord, v3020, event, stream).run([&] {
    return cuEventRecord(event, stream);
  });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return RUNTIME_CALL(cudaEventSynchronize, v3020, event).run([&] { return cuEventSynchronize(event); });
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* data) {
  return RUNTIME_CALL(cudaLaunchHostFunc, v10000, stream, function, data).run([&] {
    return cuLaunchHostFunc(stream, function, data);
  });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return RUNTIME_CALL(cudaStreamBeginCapture, v10000, stream, mode).run([&] {
    return cuStreamBeginCapture(stream, static_cast<CUstreamCaptureMode>(mode));
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return RUNTIME_CALL(cudaStreamEndCapture, v10000, stream, graph).run([&] {
    return cuStreamEndCapture(stream, graph);
  });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long flags) {
  return RUNTIME_CALL(cudaGraphInstantiate, v12000, executable, graph, flags).run([&] {
    return cuGraphInstantiateWithFlags(executable, graph, flags);
  });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return RUNTIME_CALL(cudaGraphLaunch, v10000, executable, stream).run([&] {
    return cuGraphLaunch(executable, stream);
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return RUNTIME_CALL(cudaGraphDestroy, v10000, graph).run([&] { return cuGraphDestroy(graph); });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  return RUNTIME_CALL(cudaGraphExecDestroy, v10000, executable).run([&] {
    return cuGraphExecDestroy(executable);
  });
}

// The toolkits differ in which version of this call has a parameter struct, so its callbacks get none.
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  const RuntimeCall<std::nullptr_t> call{CUPTI_RUNTIME_TRACE_CBID_cudaEventElapsedTime_v3020,
                                         "cudaEventElapsedTime", nullptr};
  return call.run([&] { return cuEventElapsedTime(milliseconds, start, end); });
}

}  // extern "C"

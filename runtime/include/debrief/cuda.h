/// @file
/// CUDA work in a task on a GPU processor.
///
///     runtime.gpu(0).spawn("scale", [=] {
///       scale<<<blocks, threads, 0, cuda_stream()>>>(cuda_pointer<float>(instance, field));
///     });
///
/// Every function here throws `UsageError` if the GPU does not use the CUDA back end.
#pragma once

#include <debrief/runtime/gpu.h>

struct CUstream_st;  // NOLINT(readability-identifier-naming): what `cudaStream_t` and `CUstream` point to.

#pragma GCC visibility push(default)

// There is no `debrief::cuda`: after `using namespace debrief`, it would clash with NVIDIA's `cuda`
// namespace.
namespace debrief {

/// Returns the calling task's own stream, which is valid until the task's body returns. The task completes
/// only when the work on this stream has. The task's GPU is already the thread's current device.
CUstream_st* cuda_stream();

/// Returns the device address of the instance's first byte. It is valid until the instance is destroyed.
std::byte* cuda_address(RegionInstance instance);

/// Returns the device address of the field's value at `bounds.lo`; `gpu_field` gives the strides. Throws
/// `UsageError` if the field's size is not that of `T`.
template <PlainData T>
T* cuda_pointer(RegionInstance instance, FieldID field) {
  return reinterpret_cast<T*>(
      cuda_address(instance) +
      detail::locate_gpu_field(instance, field, sizeof(T), detail::number_type_of<T>()).offset);
}

}  // namespace debrief

#pragma GCC visibility pop

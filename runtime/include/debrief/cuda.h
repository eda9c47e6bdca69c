// For tasks on GPU processors that CUDA drives. Each call throws `UsageError` if the GPU is driven otherwise.
#pragma once

#include <debrief/runtime/gpu.h>

struct CUstream_st;  // NOLINT(readability-identifier-naming): what `cudaStream_t` and `CUstream` point to.

#pragma GCC visibility push(default)

// Not in a namespace `cuda`, which would clash with NVIDIA's for a client that uses ours.
namespace debrief {

/// The calling task's own stream, until its body returns; its GPU is the thread's current device. What is
/// launched on the stream becomes part of the task.
CUstream_st* cuda_stream();

/// The device address of the instance's first byte, until it is destroyed.
std::byte* cuda_address(RegionInstance instance);

/// The device address of the field's value at the low corner of its bounds; `gpu_field` has the strides.
/// Throws `UsageError` if the field's size is not that of `T`.
template <PlainData T>
T* cuda_pointer(RegionInstance instance, FieldID field) {
  return reinterpret_cast<T*>(
      cuda_address(instance) +
      detail::locate_gpu_field(instance, field, sizeof(T), detail::number_type_of<T>()).offset);
}

}  // namespace debrief

#pragma GCC visibility pop

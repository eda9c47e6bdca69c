#include <debrief/cuda.h>

#include "api/gpu.h"

namespace debrief {

CUstream_st* cuda_stream() {
  return static_cast<CUstream_st*>(detail::current_queue(GpuApi::CUDA).native_handle());
}

std::byte* cuda_address(RegionInstance instance) {
  return static_cast<std::byte*>(detail::buffer_of(instance, GpuApi::CUDA));
}

}  // namespace debrief

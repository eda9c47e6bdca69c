// Owning handles for CUDA's streams and events, which are reused because making them is slow.
#pragma once

#include "gpu/cuda/driver.h"
#include "gpu/pool.h"

namespace debrief::detail::cu {

template <auto Destroy>
struct Destroyer {
  void operator()(auto handle) const {
    const OwnCalls own(context);
    (Driver::loaded().*Destroy)(handle);
  }
  CUcontext context = nullptr;
};
using OwnedEvent = std::unique_ptr<CUevent_st, Destroyer<&Driver::cuEventDestroy>>;
using OwnedStream = std::unique_ptr<CUstream_st, Destroyer<&Driver::cuStreamDestroy>>;

// These two need `context` to be current, and throw `DeviceError`.
inline OwnedEvent create_event(CUcontext context, unsigned flags) {
  CUevent event = nullptr;
  Driver::get().check(Driver::get().cuEventCreate(&event, flags), "creating an event");
  return {event, {context}};
}
inline OwnedStream create_stream(CUcontext context) {
  CUstream stream = nullptr;
  Driver::get().check(Driver::get().cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), "creating a stream");
  return {stream, {context}};
}

/// What the queues of one device share.
struct Streams {
  CUcontext context = nullptr;
  bool uses_cupti = false;
  bool trusts_kernels = false;  ///< See `GpuLookahead::ON`.
  Pool<OwnedStream> spare_streams{};
  Pool<OwnedEvent> spare_events{};  ///< They take no times, which makes them cheaper.
};

}  // namespace debrief::detail::cu

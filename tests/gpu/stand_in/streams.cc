// The driver's entry points for streams, events and launches.
#include <future>

#include "device.h"

// Only the first version is exported, as by a driver before CUDA 12.8.
#undef cuEventElapsedTime

namespace stand_in {
namespace {

Event& event_of(CUevent handle) {
  require(handle != nullptr, CUDA_ERROR_INVALID_HANDLE);
  const auto found = driver().events.find(handle);
  if (found == driver().events.end()) misuse("an event was used after it was destroyed");
  return found->second;
}

/// What the host must wait for to see the event; null if it was never recorded.
WorkPtr marker_of(CUevent handle) {
  const Event& event = event_of(handle);
  usable(event.context);
  forbid_in(event.capture, CUDA_ERROR_CAPTURED_EVENT);
  if (event.marker) event.marker->is_observed = true;
  return event.marker;
}

Stream& existing_stream(CUstream handle) {
  const auto found = driver().streams.find(handle);
  if (found == driver().streams.end()) misuse("a stream was used after it was destroyed");
  return found->second;
}

/// What the host must wait for to see the stream idle.
WorkPtr end_of(CUstream handle) {
  Stream& stream = stream_of(handle);
  forbid_in(stream.capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  check_implicit_dependency(stream);
  check_unsafe_call();
  const bool is_legacy = &stream == &existing_stream(stream.context->legacy_stream);
  return is_legacy ? enqueue(stream) : stream.last;
}

template <class Parameters>
CUresult launch_kernel(const DriverCall<Parameters>& call, CUstream default_stream) {
  const Parameters& launch = call.parameters;
  const auto body = [&](Lock& lock) {
    CUstream stream = launch.hStream != nullptr ? launch.hStream : default_stream;
    require(launch.f != nullptr && stream_of(stream).context == usable(current_context()),
            CUDA_ERROR_INVALID_HANDLE);
    const std::uint64_t threads = std::uint64_t{launch.blockDimX} * launch.blockDimY * launch.blockDimZ;
    require(threads != 0 && threads <= 1024);
    require(launch.gridDimX != 0 && launch.gridDimY != 0 && launch.gridDimZ != 0);
    submit(lock, stream,
           {launch.f->twin(launch.kernelParams), {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, launch.f->name}});
  };
  return call.run(body, launch.f != nullptr ? launch.f->name : nullptr);
}

}  // namespace

CUstream create_stream(CUcontext context, bool is_blocking) {
  const std::uintptr_t serial = ++driver().last_handle;
  auto* handle = reinterpret_cast<CUstream>(serial);
  driver().streams.emplace(handle, Stream{context, is_blocking, static_cast<std::uint32_t>(serial)});
  return handle;
}

Stream& stream_of(CUstream handle) {
  if (handle == nullptr || handle == CU_STREAM_LEGACY) {
    handle = usable(current_context())->legacy_stream;
  } else if (handle == CU_STREAM_PER_THREAD) {
    thread_local const std::uint64_t thread = ++driver().last_handle;
    CUstream& own = usable(current_context())->per_thread_streams[thread];
    if (own == nullptr) own = create_stream(current_context(), true);
    handle = own;
  }
  Stream& stream = existing_stream(handle);
  usable(stream.context);
  return stream;
}

}  // namespace stand_in

using namespace stand_in;

extern "C" {

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return DRIVER_CALL(cuStreamCreate, stream, flags).run([&] {
    *stream = create_stream(usable(current_context()), (flags & CU_STREAM_NON_BLOCKING) == 0);
  });
}

CUresult cuStreamDestroy_v2(CUstream handle) {
  return DRIVER_CALL(cuStreamDestroy_v2, handle).run([&] {
    require(handle != nullptr && handle != CU_STREAM_LEGACY && handle != CU_STREAM_PER_THREAD,
            CUDA_ERROR_INVALID_HANDLE);
    const Stream stream = existing_stream(handle);
    if (stream.last && !stream.last->has_ended) driver().orphans.push_back(stream.last);
    driver().streams.erase(handle);
    usable(stream.context);
  });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return DRIVER_CALL(cuStreamSynchronize, stream).run([&](Lock& lock) {
    CUcontext context = stream_of(stream).context;
    wait_for(lock, end_of(stream));
    usable(context);
  });
}

CUresult cuStreamQuery(CUstream stream) {
  return DRIVER_CALL(cuStreamQuery, stream).run([&] {
    const WorkPtr last = end_of(stream);
    if (last) last->is_observed = true;
    return !last || last->has_ended ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
  });
}

CUresult cuStreamWaitEvent(CUstream handle, CUevent awaited, unsigned flags) {
  return DRIVER_CALL(cuStreamWaitEvent, handle, awaited, flags).run([&] {
    Stream& stream = stream_of(handle);
    const Event& event = event_of(awaited);
    check_implicit_dependency(stream);
    if (event.capture) {
      require(!event.capture->has_ended);
      if (&stream == &existing_stream(stream.context->legacy_stream))
        forbid_in(event.capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
      if (stream.capture != event.capture) forbid_in(stream.capture, CUDA_ERROR_STREAM_CAPTURE_MERGE);
      stream.capture = event.capture;
    } else if (event.marker) {
      forbid_in(stream.capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
      enqueue(stream, {}, {}, event.marker);
    }
  });
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return DRIVER_CALL(cuEventCreate, event, flags).run([&] {
    CUcontext context = usable(current_context());
    *event = reinterpret_cast<CUevent>(++driver().last_handle);
    driver().events.emplace(*event, Event{context, (flags & CU_EVENT_DISABLE_TIMING) == 0});
  });
}

CUresult cuEventDestroy_v2(CUevent event) {
  return DRIVER_CALL(cuEventDestroy_v2, event).run([&] {
    CUcontext context = event_of(event).context;
    driver().events.erase(event);
    usable(context);
  });
}

CUresult cuEventRecord(CUevent recorded, CUstream handle) {
  return DRIVER_CALL(cuEventRecord, recorded, handle).run([&] {
    Event& event = event_of(recorded);
    Stream& stream = stream_of(handle);
    require(event.context == stream.context, CUDA_ERROR_INVALID_HANDLE);
    check_implicit_dependency(stream);
    event.capture = stream.capture;
    event.marker = stream.capture ? nullptr : enqueue(stream);
  });
}

CUresult cuEventQuery(CUevent event) {
  return DRIVER_CALL(cuEventQuery, event).run([&] {
    const WorkPtr marker = marker_of(event);
    check_unsafe_call();
    return !marker || marker->has_ended ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
  });
}

CUresult cuEventSynchronize(CUevent event) {
  return DRIVER_CALL(cuEventSynchronize, event).run([&](Lock& lock) {
    const WorkPtr marker = marker_of(event);
    check_unsafe_call();
    wait_for(lock, marker);
    if (marker) usable(marker->context);
  });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return DRIVER_CALL(cuEventElapsedTime, milliseconds, start, end).run([&] {
    const WorkPtr first = marker_of(start);
    const WorkPtr last = marker_of(end);
    require(first && last && event_of(start).has_timing && event_of(end).has_timing &&
                first->context == last->context,
            CUDA_ERROR_INVALID_HANDLE);
    if (!first->has_ended || !last->has_ended) return CUDA_ERROR_NOT_READY;
    *milliseconds = static_cast<float>(static_cast<double>(last->time - first->time) / 1e6);
    return CUDA_SUCCESS;
  });
}

CUresult cuLaunchKernel(CUfunction kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned x,
                        unsigned y, unsigned z, unsigned shared, CUstream stream, void** arguments,
                        void** extra) {
  return launch_kernel(
      DRIVER_CALL(cuLaunchKernel, kernel, grid_x, grid_y, grid_z, x, y, z, shared, stream, arguments, extra),
      CU_STREAM_LEGACY);
}

CUresult cuLaunchKernel_ptsz(CUfunction kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned x,
                             unsigned y, unsigned z, unsigned shared, CUstream stream, void** arguments,
                             void** extra) {
  return launch_kernel(DRIVER_CALL(cuLaunchKernel_ptsz, kernel, grid_x, grid_y, grid_z, x, y, z, shared,
                                   stream, arguments, extra),
                       CU_STREAM_PER_THREAD);
}

// The function may block, so it gets a thread of its own.
CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void* data) {
  return DRIVER_CALL(cuLaunchHostFunc, stream, function, data).run([&](Lock& lock) {
    const auto call = [function, data] {
      const InCallback scope;
      function(data);
    };
    const auto step = [call, called = std::shared_future<void>()](Nanoseconds, Nanoseconds& end) mutable {
      if (!called.valid()) called = std::async(std::launch::async, call);
      if (called.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return Progress::RUNNING;
      end = now();
      return Progress::ENDED;
    };
    submit(lock, stream, {step});
  });
}

}  // extern "C"

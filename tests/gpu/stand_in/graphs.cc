// The driver's entry points for stream capture and graphs. A graph runs its commands in the order of capture.
#include <utility>

#include "device.h"

struct CUgraph_st {
  std::vector<stand_in::Command> commands;
};
struct CUgraphExec_st {
  std::vector<stand_in::Command> commands;
};

namespace stand_in {
namespace {

thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

bool is_legacy(const Stream& stream) {
  return &stream == &driver().streams.at(stream.context->legacy_stream);
}

/// The capture that a use of this stream would depend on without saying so.
std::shared_ptr<Capture> implicit_capture(const Stream& stream) {
  if (driver().captures.empty() || !is_legacy(stream)) return nullptr;
  for (const auto& [handle, other] : driver().streams) {
    if (other.context == stream.context && other.is_blocking && other.capture) return other.capture;
  }
  return nullptr;
}

}  // namespace

void forbid_in(const std::shared_ptr<Capture>& capture, CUresult error) {
  if (capture) capture->is_invalidated = true;
  require(!capture, error);
}

void check_unsafe_call() {
  if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return;
  for (const auto& capture : driver().captures) {
    const bool forbids =
        capture->thread == std::this_thread::get_id()
            ? capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED
            : capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL && thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
    if (forbids) forbid_in(capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  }
}

void check_implicit_dependency(const Stream& stream) {
  forbid_in(implicit_capture(stream), CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
}

}  // namespace stand_in

using namespace stand_in;

extern "C" {

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return DRIVER_CALL(cuThreadExchangeStreamCaptureMode, mode).run([&] { std::swap(*mode, thread_mode); });
}

CUresult cuStreamBeginCapture_v2(CUstream handle, CUstreamCaptureMode mode) {
  return DRIVER_CALL(cuStreamBeginCapture_v2, handle, mode).run([&] {
    Stream& stream = stream_of(handle);
    require(!is_legacy(stream), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    require(!stream.capture, CUDA_ERROR_ILLEGAL_STATE);
    stream.capture = driver().captures.emplace_back(std::make_shared<Capture>(Capture{handle, mode}));
  });
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph* graph) {
  return DRIVER_CALL(cuStreamEndCapture, handle, graph).run([&] {
    *graph = nullptr;
    const std::shared_ptr<Capture> capture = stream_of(handle).capture;
    require(capture != nullptr, CUDA_ERROR_ILLEGAL_STATE);
    require(capture->origin == handle, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
    require(capture->mode == CU_STREAM_CAPTURE_MODE_RELAXED || capture->thread == std::this_thread::get_id(),
            CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD);
    capture->has_ended = true;
    std::erase(driver().captures, capture);
    for (auto& [other, stream] : driver().streams) {
      if (stream.capture == capture) stream.capture = nullptr;
    }
    require(!capture->is_invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    *graph = new CUgraph_st{std::move(capture->commands)};
  });
}

CUresult cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus* status) {
  return DRIVER_CALL(cuStreamIsCapturing, handle, status).run([&] {
    const Stream& stream = stream_of(handle);
    require(!implicit_capture(stream), CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    *status = !stream.capture                  ? CU_STREAM_CAPTURE_STATUS_NONE
              : stream.capture->is_invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                               : CU_STREAM_CAPTURE_STATUS_ACTIVE;
  });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long flags) {
  return DRIVER_CALL(cuGraphInstantiateWithFlags, executable, graph, flags).run([&] {
    require(graph != nullptr);
    *executable = new CUgraphExec_st{graph->commands};
    const auto id = static_cast<std::uint32_t>(++driver().last_handle);
    for (Command& command : (*executable)->commands) command.activity.graph = id;
  });
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  return DRIVER_CALL(cuGraphLaunch, executable, stream).run([&](Lock& lock) {
    require(executable != nullptr);
    for (const Command& command : executable->commands) submit(lock, stream, command);
  });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return DRIVER_CALL(cuGraphDestroy, graph).run([&] { delete graph; });
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  return DRIVER_CALL(cuGraphExecDestroy, executable).run([&] { delete executable; });
}

}  // extern "C"

#include "gpu/cuda/call_table.h"

#include <algorithm>
#include <map>
#include <string_view>

namespace debrief::detail::cu {
namespace {

using StreamReader = CUstream (*)(const void*);

template <class Parameters>
CUstream read_stream(const void* parameters) {
  const auto& given = *static_cast<const Parameters*>(parameters);
  if constexpr (requires { given.config; }) {
    return given.config != nullptr ? given.config->hStream : nullptr;
  } else if constexpr (requires { given.hStream; }) {
    return given.hStream;
  } else {
    return given.stream;
  }
}

// The variants for the per-thread default stream have the same parameters.
std::map<std::string_view, WatchedCall> calls_with_streams() {
#define DEBRIEF_CALL(kind, name)                                    \
  {                                                                 \
#name, { WatchedCall::kind, false, read_stream<name##_params> } \
  }
  return {
    DEBRIEF_CALL(KERNEL_OR_FILL, cuLaunchKernel), DEBRIEF_CALL(KERNEL_OR_FILL, cuLaunchKernelEx),
        DEBRIEF_CALL(KERNEL_OR_FILL, cuLaunchCooperativeKernel),
        DEBRIEF_CALL(KERNEL_OR_FILL, cuMemsetD8Async), DEBRIEF_CALL(KERNEL_OR_FILL, cuMemsetD16Async),
        DEBRIEF_CALL(KERNEL_OR_FILL, cuMemsetD32Async), DEBRIEF_CALL(KERNEL_OR_FILL, cuMemsetD2D8Async),
        DEBRIEF_CALL(KERNEL_OR_FILL, cuMemsetD2D16Async), DEBRIEF_CALL(KERNEL_OR_FILL, cuMemsetD2D32Async),
        DEBRIEF_CALL(COPY_ON_DEVICE, cuMemcpyDtoDAsync_v2), DEBRIEF_CALL(COPY_ON_DEVICE, cuMemcpyPeerAsync),
        DEBRIEF_CALL(COPY_ON_DEVICE, cuMemcpy3DPeerAsync), DEBRIEF_CALL(COPY_OR_GRAPH, cuMemcpyAsync),
        DEBRIEF_CALL(COPY_OR_GRAPH, cuMemcpyHtoDAsync_v2), DEBRIEF_CALL(COPY_OR_GRAPH, cuMemcpyDtoHAsync_v2),
        DEBRIEF_CALL(COPY_OR_GRAPH, cuMemcpyHtoAAsync_v2), DEBRIEF_CALL(COPY_OR_GRAPH, cuMemcpyAtoHAsync_v2),
        DEBRIEF_CALL(COPY_OR_GRAPH, cuMemcpy2DAsync_v2), DEBRIEF_CALL(COPY_OR_GRAPH, cuMemcpy3DAsync_v2),
#if CUDA_VERSION >= 12080
        DEBRIEF_CALL(COPY_OR_GRAPH, cuMemcpyBatchAsync), DEBRIEF_CALL(COPY_OR_GRAPH, cuMemcpy3DBatchAsync),
#endif
#if CUDA_VERSION >= 13000
        DEBRIEF_CALL(COPY_OR_GRAPH, cuMemcpyBatchAsync_v2),
        DEBRIEF_CALL(COPY_OR_GRAPH, cuMemcpy3DBatchAsync_v2),
#endif
        DEBRIEF_CALL(COPY_OR_GRAPH, cuGraphLaunch), DEBRIEF_CALL(UNTIMED_WORK, cuLaunchHostFunc),
        DEBRIEF_CALL(UNTIMED_WORK, cuStreamAddCallback), DEBRIEF_CALL(UNTIMED_WORK, cuStreamWriteValue32_v2),
        DEBRIEF_CALL(UNTIMED_WORK, cuStreamWriteValue64_v2),
        DEBRIEF_CALL(UNTIMED_WORK, cuStreamBatchMemOp_v2), DEBRIEF_CALL(UNTIMED_WORK, cuMemPrefetchAsync),
#if CUDA_VERSION >= 12020
        DEBRIEF_CALL(UNTIMED_WORK, cuMemPrefetchAsync_v2),
#endif
        DEBRIEF_CALL(STREAM_POINT, cuEventRecord), DEBRIEF_CALL(STREAM_POINT, cuEventRecordWithFlags),
        DEBRIEF_CALL(STREAM_POINT, cuMemFreeAsync),
        DEBRIEF_CALL(STREAM_POINT, cuSignalExternalSemaphoresAsync),
        DEBRIEF_CALL(STREAM_DESTRUCTION, cuStreamDestroy_v2),
        DEBRIEF_CALL(CAPTURE_START, cuStreamBeginCapture_v2),
#if CUDA_VERSION >= 12030
        DEBRIEF_CALL(CAPTURE_START, cuStreamBeginCaptureToGraph),
#endif
  };
#undef DEBRIEF_CALL
}

WatchedCall::Kind kind_without_stream(std::string_view name) {
  const bool is_async = name.find("Async") != std::string_view::npos;
  if (name.starts_with("cuMemset") && !is_async) return WatchedCall::KERNEL_OR_FILL;
  if (name.starts_with("cuMemcpyDtoD") && !is_async) return WatchedCall::COPY_ON_DEVICE;
  if (name.starts_with("cuMemcpy") && !is_async) return WatchedCall::COPY_OR_GRAPH;
  // Calls that are obsolete, or newer than this code.
  if (name.starts_with("cuMemcpy") || name.starts_with("cuMemset") || name.starts_with("cuLaunch") ||
      name.ends_with("BatchAsync") || name.ends_with("DecompressAsync"))
    return WatchedCall::UNKNOWN_WORK;
  if (name == "cuCtxDestroy_v2") return WatchedCall::CONTEXT_DESTRUCTION;
  if (name.starts_with("cuMemHostAlloc") || name == "cuMemAllocHost_v2" || name == "cuMemAllocManaged")
    return WatchedCall::SHARED_ALLOCATION;
  if (name == "cuMemHostRegister_v2") return WatchedCall::SHARED_REGISTRATION;
  if (name == "cuMemFree_v2" || name == "cuMemFreeHost" || name == "cuMemHostUnregister")
    return WatchedCall::RELEASE;
  for (const char* prefix : {"cuTexObjectDestroy", "cuSurfObjectDestroy", "cuArrayDestroy",
                             "cuMipmappedArrayDestroy", "cuMemUnmap", "cuMemRelease", "cuMemAddressFree",
                             "cuMemPoolDestroy", "cuModuleUnload", "cuLibraryUnload", "cuIpcCloseMemHandle",
                             "cuCtxDisablePeerAccess", "cuDestroyExternal", "cuGraphicsUn"}) {
    if (name.starts_with(prefix)) return WatchedCall::CLEAN_UP;
  }
  return WatchedCall::IGNORED;
}

std::string_view callback_name(const Cupti& cupti, CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  const char* name = nullptr;
  return cupti.cuptiGetCallbackName(domain, id, &name) == CUPTI_SUCCESS && name != nullptr ? name : "";
}

}  // namespace

CUstream WatchedCall::stream(const void* parameters) const {
  if (CUstream named = named_stream != nullptr ? named_stream(parameters) : nullptr) return named;
  return has_per_thread_default ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

std::vector<WatchedCall> list_driver_calls(const Cupti& cupti) {
  const std::map<std::string_view, WatchedCall> with_streams = calls_with_streams();
  // With room for the calls of a later CUPTI of the same major version.
  std::vector<WatchedCall> calls(std::size_t{2} * CUPTI_DRIVER_TRACE_CBID_SIZE);
  for (CUpti_CallbackId id = 1; id < calls.size(); ++id) {
    std::string_view name = callback_name(cupti, CUPTI_CB_DOMAIN_DRIVER_API, id);
    const bool is_per_thread = name.ends_with("_ptsz") || name.ends_with("_ptds");
    if (is_per_thread) name.remove_suffix(std::string_view("_ptsz").size());
    const auto known = with_streams.find(name);
    calls[id] = known != with_streams.end() ? known->second : WatchedCall{kind_without_stream(name)};
    calls[id].has_per_thread_default = is_per_thread;
  }
  return calls;
}

std::vector<CUpti_CallbackId> list_runtime_launches(const Cupti& cupti) {
  std::vector<CUpti_CallbackId> ids;
  for (CUpti_CallbackId id = 1; id < 2 * CUPTI_RUNTIME_TRACE_CBID_SIZE; ++id) {
    const std::string_view name = callback_name(cupti, CUPTI_CB_DOMAIN_RUNTIME_API, id);
    for (const char* prefix : {"cudaLaunch", "__cudaLaunch", "cudaGraphLaunch", "cudaMemcpy", "cudaMemset"}) {
      if (name.starts_with(prefix)) ids.push_back(id);
    }
  }
  return ids;
}

}  // namespace debrief::detail::cu

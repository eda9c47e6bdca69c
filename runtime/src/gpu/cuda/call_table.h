// What each of CUDA's calls means for the task that makes it.
#pragma once

#include <vector>

#include "gpu/cuda/cupti.h"

namespace debrief::detail::cu {

struct WatchedCall {
  enum Kind : std::uint8_t {
    IGNORED,
    // These five put work on a stream.
    KERNEL_OR_FILL,
    COPY_ON_DEVICE,
    COPY_OR_GRAPH,  ///< It may touch the host's memory.
    UNTIMED_WORK,   ///< It has no record, and may touch the host's memory: a host function, for example.
    UNKNOWN_WORK,   ///< Not even its stream is known.
    STREAM_POINT,   ///< It takes effect when its stream gets there, as recording an event does.
    STREAM_DESTRUCTION,
    CAPTURE_START,
    CONTEXT_DESTRUCTION,
    SHARED_ALLOCATION,    ///< Of memory that kernels and the host can both reach.
    SHARED_REGISTRATION,  ///< The same for memory that the caller supplies.
    RELEASE,              ///< Of any memory.
    CLEAN_UP,             ///< Of something else that earlier work may be using.
  };

  bool is_work() const { return kind >= KERNEL_OR_FILL && kind <= UNKNOWN_WORK; }
  /// The stream that the call names, with the default one as `CU_STREAM_LEGACY` or `CU_STREAM_PER_THREAD`.
  CUstream stream(const void* parameters) const;

  Kind kind = IGNORED;
  bool has_per_thread_default = false;
  CUstream (*named_stream)(const void* parameters) = nullptr;  ///< Null for a call that takes none.
};

/// The driver's calls, by CUPTI's callback id.
std::vector<WatchedCall> list_driver_calls(const Cupti& cupti);
/// The ids of the CUDA runtime's calls that put work on a stream. The runtime can refuse one by itself.
std::vector<CUpti_CallbackId> list_runtime_launches(const Cupti& cupti);

}  // namespace debrief::detail::cu

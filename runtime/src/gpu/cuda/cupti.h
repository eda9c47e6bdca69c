#pragma once

#include <cuda.h>

#include <memory>
#include <optional>

#include "gpu/trace.h"

namespace debrief::detail::cu {

/// Gathers CUPTI's records of the kernels, copies and fills on one stream, from now on.
class StreamWatch {
 public:
  /// Null if CUPTI cannot be loaded or started; the first time, stderr is told why.
  static std::unique_ptr<StreamWatch> start(CUcontext context, CUstream stream);

  explicit StreamWatch(std::uint32_t stream_id);
  StreamWatch(const StreamWatch&) = delete;
  StreamWatch& operator=(const StreamWatch&) = delete;
  ~StreamWatch();

  /// For when the stream has finished. Nothing while some of its records may still be with CUPTI, which keeps
  /// back a whole buffer until all the work in it has ended, that of other streams too.
  std::optional<DeviceTrace> take_trace();

 private:
  const std::uint32_t stream_id_;
  std::optional<std::uint64_t> buffers_at_finish_;
};

}  // namespace debrief::detail::cu

#pragma once

#include <cuda.h>

#include <memory>
#include <optional>
#include <utility>

#include "gpu/trace.h"

namespace debrief::detail::cu {

/// Gathers CUPTI's records of the kernels, copies and fills on one stream, from now on.
class StreamWatch {
 public:
  /// Null if CUPTI cannot be loaded or started; the first time, stderr is told why.
  static std::unique_ptr<StreamWatch> start(CUcontext context, CUstream stream);

  using Key = std::pair<std::uint32_t, std::uint32_t>;  ///< The ids of a context and of a stream in it.
  explicit StreamWatch(Key key);
  StreamWatch(const StreamWatch&) = delete;
  StreamWatch& operator=(const StreamWatch&) = delete;
  ~StreamWatch();

  /// For when the stream has finished. Nothing while some of its records may still be with CUPTI, which keeps
  /// back a whole buffer until all the work in it has ended, that of other streams too.
  std::optional<DeviceTrace> take_trace();

 private:
  const Key key_;
  std::optional<std::uint64_t> buffers_at_finish_;
};

}  // namespace debrief::detail::cu

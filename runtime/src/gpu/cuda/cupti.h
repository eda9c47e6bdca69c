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
  /// Returns null if CUPTI cannot be loaded or started. The first such call prints the reason to stderr.
  static std::unique_ptr<StreamWatch> start(CUcontext context, CUstream stream);

  using Key = std::pair<std::uint32_t, std::uint32_t>;  ///< The ids of a context and of a stream in it.
  explicit StreamWatch(Key key);
  StreamWatch(const StreamWatch&) = delete;
  StreamWatch& operator=(const StreamWatch&) = delete;
  ~StreamWatch();

  /// Call this once the stream has finished. Returns nothing while CUPTI may still hold some of its records:
  /// CUPTI returns a buffer only when all the work in it has ended, including that of other streams.
  std::optional<DeviceTrace> take_trace();

 private:
  const Key key_;
  /// How many buffers CUPTI had been given at the first `take_trace`. Later ones cannot hold our records.
  std::optional<std::uint64_t> buffers_at_finish_;
};

}  // namespace debrief::detail::cu

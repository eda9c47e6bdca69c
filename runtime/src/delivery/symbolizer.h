#pragma once

#include <debrief/profiling/response.h>

#include <unordered_map>

#include "delivery/courier.h"

namespace debrief::detail {

/// Puts names to the addresses in backtraces. That can take a second, so it happens on the service worker.
class Symbolizer {
 public:
  /// Sends a response that its callback has accepted there by way of the service worker, which has been
  /// charged `charged_bytes` for it. Any thread may call this.
  void forward(const Address& address, ByteSpan response, std::size_t charged_bytes, ThreadState& sender);

  /// The same for one that is to leave this node, after which its addresses would mean nothing.
  void forward_abroad(const ProfilingRequest& request, ByteSpan response, ThreadState& sender);

 private:
  class Errand;

  std::vector<std::byte> with_names(const ProfilingResponse& response);
  /// `pcs` with their names, less the frames that only did the throwing.
  ProfilingMeasurements::OperationBacktrace symbolize(const std::vector<std::uintptr_t>& pcs);

  std::unordered_map<std::uintptr_t, std::string> known_;  // Only the service worker uses it.
};

}  // namespace debrief::detail

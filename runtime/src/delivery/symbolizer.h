#pragma once

#include <debrief/profiling/response.h>

#include <unordered_map>

#include "delivery/courier.h"

namespace debrief::detail {

/// Puts names to the addresses in backtraces. That can take a second, so it happens on the service worker.
class Symbolizer {
 public:
  /// On the service worker: sends a response that its callback has accepted on to its destination.
  void send_with_names(Delivery delivery, ByteSpan response, ThreadState& thread);
  /// From any thread: has that done for one that is to leave this node, where its addresses would mean
  /// nothing.
  void forward_abroad(const ProfilingRequest& request, ByteSpan response, ThreadState& sender);

 private:
  /// Without the memory for that, it returns no bytes.
  std::vector<std::byte> with_names(const ProfilingResponse& response);
  /// `pcs` with their names, less the frames that only did the throwing.
  ProfilingMeasurements::OperationBacktrace symbolize(const std::vector<std::uintptr_t>& pcs);

  std::unordered_map<std::uintptr_t, std::string> known_;  // Only the service worker uses it.
};

}  // namespace debrief::detail

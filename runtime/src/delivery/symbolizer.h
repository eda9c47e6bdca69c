#pragma once

#include <debrief/profiling/response.h>

#include <unordered_map>

#include "delivery/delivery.h"

namespace debrief::detail {

/// Puts names to the addresses in backtraces. That can take a second, so it happens on the service worker.
class Symbolizer {
 public:
  /// On the service worker: sends a response that its callback has accepted on to its destination.
  void send_with_names(Delivery delivery, ByteSpan response, DeliveryThread& thread);
  /// On the service worker: a copy of the response whose backtrace has names. Without the memory for that, it returns no bytes.
std::vector<std::byte> with_names(const ProfilingResponse& response);

 private:
/// `pcs` with their names, less the frames that only did the throwing.
  ProfilingMeasurements::OperationBacktrace symbolize(const std::vector<std::uintptr_t>& pcs);

  std::unordered_map<std::uintptr_t, std::string> known_;  // Only the service worker uses it.
};

}  // namespace debrief::detail

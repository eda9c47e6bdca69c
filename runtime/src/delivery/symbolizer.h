#pragma once

#include <debrief/profiling/response.h>

#include <unordered_map>

#include "delivery/delivery.h"

namespace debrief::detail {

/// Adds function names to backtraces. That can take a second, so only the service worker calls it.
class Symbolizer {
 public:
  /// Adds the names to a response that its callback has accepted, and forwards it to its destination.
  void send_with_names(Delivery delivery, ByteSpan response, DeliveryThread& thread);
  /// A copy of the response whose backtrace has names. Empty if that fails, as for lack of memory.
  std::vector<std::byte> with_names(const ProfilingResponse& response);

 private:
  /// `pcs` with their names, without the C++ runtime's frames for the throw itself.
  ProfilingMeasurements::OperationBacktrace symbolize(const std::vector<std::uintptr_t>& pcs);

  std::unordered_map<std::uintptr_t, std::string> known_;  // A cache of names by address.
};

}  // namespace debrief::detail

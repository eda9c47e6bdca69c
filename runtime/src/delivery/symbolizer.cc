#include "delivery/symbolizer.h"

#include <debrief/profiling/host/responses.h>
#include <debrief/profiling/host/text.h>
#include <debrief/runtime/detail/symbols.h>

#include "base/profiler.h"
#include "delivery/delivery_thread.h"

namespace debrief::detail {
namespace {

using namespace ProfilingMeasurements;

bool is_throwing_machinery(std::string_view symbol) {
  return symbol.starts_with("__cxa_throw") || symbol.starts_with("__cxa_rethrow") ||
         symbol.starts_with("std::rethrow_exception") || symbol.starts_with("__interceptor___cxa_");
}

}  // namespace

void Symbolizer::send_with_names(Delivery delivery, ByteSpan response, DeliveryThread& thread) {
  const ProfilingResponse unnamed = view_own_response(response);
  const std::vector<std::byte> named = with_names(unnamed);
  delivery.needs_symbols = false;
  if (thread.queue.push(delivery, {}, named.empty() ? response : named)) return;
  delivery.drop(response.size(), thread);
  // The task did not log its failure, because this response was to report it. So log it now.
  if (!unnamed.has_measurement<OperationStatus>() && !unnamed.has_measurement<OperationAbnormalStatus>())
    return;
  thread.scheduler.log.warn(Log::FAILED_OPERATION, [&] {
    const std::optional<OperationStatus> status = unnamed.get<OperationStatus>();
    return "a task whose response was dropped " +
           printed(status ? *status : unnamed.at<OperationAbnormalStatus>());
  });
}

std::vector<std::byte> Symbolizer::with_names(const ProfilingResponse& response) try {
  return with_backtrace(response,
                        symbolize(response.get<OperationBacktrace>().value_or(OperationBacktrace()).pcs));
} catch (const std::exception&) {
  return {};
}

OperationBacktrace Symbolizer::symbolize(const std::vector<std::uintptr_t>& pcs) {
  OperationBacktrace backtrace;
  for (const std::uintptr_t pc : pcs) {
    auto entry = known_.find(pc);
    if (entry == known_.end()) entry = known_.emplace(pc, symbol_of_return_address(pc)).first;
    if (is_throwing_machinery(entry->second)) {
      backtrace = {};
    } else {
      backtrace.pcs.push_back(pc);
      backtrace.symbols.push_back(entry->second);
    }
  }
  return backtrace;
}

}  // namespace debrief::detail

#include "operations/faults.h"

#include <debrief/profiling/host/text.h>
#include <debrief/runtime/faults.h>

#include "base/profiler.h"
#include "operations/throw_watch.h"

namespace debrief::detail {

using ProfilingMeasurements::OperationStatus;

std::optional<OperationStatus> call_catching(Closure& body) {
  const auto thrown = [&](int code, const ByteArray& details) {
    return OperationStatus{OperationStatus::TERMINATED_EARLY, code, details};
  };
  try {
    body();
    return std::nullopt;
  } catch (const ThrowWatch&) {
    throw;  // Never reached. Testing this clause for a match is what records the backtrace.
  } catch (const ExecutionError& error) {
    return thrown(error.error_code(), error.details());
  } catch (...) {
    return thrown(Faults::ERROR_UNCAUGHT_EXCEPTION, ByteArray(describe_current_exception()));
  }
}

}  // namespace debrief::detail

#pragma once

#include <debrief/profiling/response.h>

#pragma GCC visibility push(default)

namespace debrief::detail {

/// A copy of `response` with `backtrace` in place of the one that it holds.
std::vector<std::byte> with_backtrace(const ProfilingResponse& response,
                                      const ProfilingMeasurements::OperationBacktrace& backtrace);

}  // namespace debrief::detail

#pragma GCC visibility pop

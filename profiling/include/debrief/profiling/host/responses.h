/// @file
/// For a host that carries encoded responses from its sink to their callbacks.
#pragma once

#include <debrief/profiling/response.h>
#include <debrief/profiling/shortfalls.h>

#pragma GCC visibility push(default)

namespace debrief::hosting {

/// A view of bytes that a collection of this process encoded, and that are still 8-byte aligned. It skips the
/// checks that foreign bytes need.
inline ProfilingResponse view_own_response(ByteSpan bytes) { return {bytes, detail::Trusted()}; }

/// A copy of `response` with `backtrace` in place of the one that it holds, as for adding the symbols later.
std::vector<std::byte> with_backtrace(const ProfilingResponse& response,
                                      const ProfilingMeasurements::OperationBacktrace& backtrace);

/// `if_memory_allows(work)` calls `work`. If that runs out of memory, it counts a `Shortfall::MEMORY` and
/// returns false, so that measuring never throws into the program.
using detail::if_memory_allows;

}  // namespace debrief::hosting

#pragma GCC visibility pop

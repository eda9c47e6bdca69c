#pragma once

#include <debrief/runtime/config.h>

namespace debrief::detail {

/// This process's position among those of its job on this host, by the TCP peers or the launcher's variables.
/// It is zero if nothing says, or if the launcher has already put each process's own devices first.
std::size_t rank_for_dealing(const Config& config, GpuApi api);

}  // namespace debrief::detail

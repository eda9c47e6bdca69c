// The file descriptors that counters hold, which are not to be the program's loss. Callers hold PAPI's lock.
#pragma once

#include <cstddef>

namespace debrief::detail {

/// Raises the process's soft limit by as many. What the hard limit does not allow may come out of a sixteenth
/// of the program's own; past that it returns false, and counts the shortfall.
bool claim_descriptors(std::size_t count);
/// The limit stays raised, for the next claim.
void release_descriptors(std::size_t count);

}  // namespace debrief::detail

// Accounts for the file descriptors that counters hold, so that the program does not run short. Callers hold
// PAPI's lock.
#pragma once

#include <cstddef>

namespace debrief::detail {

/// Raises the process's soft limit by `count`. If the hard limit forbids that, counters may take up to a
/// sixteenth of the program's own allowance. Past that it returns false, and counts the shortfall.
bool claim_descriptors(std::size_t count);
/// The limit stays raised, for the next claim.
void release_descriptors(std::size_t count);

}  // namespace debrief::detail

// How large the stacks of tasks are, and how many fit.
#pragma once

#include <cstddef>

namespace debrief::detail {

/// The inaccessible bytes below each stack. Code that was compiled without `-fstack-clash-protection` can
/// step over a guard that is smaller than its frame.
std::size_t stack_guard_bytes();

/// How many stacks of `stack_bytes` fit in half of the process's limits on address space and on data.
std::size_t stacks_that_fit(std::size_t stack_bytes);

}  // namespace debrief::detail

#pragma once

#include <cstdint>
#include <string>

#pragma GCC visibility push(default)

namespace debrief::detail {

/// Returns the function, file and line of the call whose return address is `address`. Any thread may call it.
/// The first call can take a second.
std::string symbol_of_return_address(std::uintptr_t address);

}  // namespace debrief::detail

#pragma GCC visibility pop

// Realm's flags.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace debrief::detail::realm {

/// Obeys `-level`, and returns the arguments preceded by the native flags that the `-ll:` ones stand for.
/// Throws `UsageError`.
std::vector<std::string> apply_realm_flags(std::span<char* const> arguments);
/// A complaint about a native flag, in terms of the `-ll:` flag if that is what the user wrote.
std::string with_realm_flag(std::string complaint, std::span<char* const> arguments);

/// Obeys the values of `-level`, in order, on top of the default. Throws `UsageError`.
void set_log_levels(const std::vector<std::string>& values);

}  // namespace debrief::detail::realm

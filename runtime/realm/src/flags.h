// Translates Realm's command-line flags into native settings and log levels.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace debrief::detail::realm {

/// Applies `-level`. Returns the native flags that the `-ll:` flags stand for, followed by all the arguments.
/// Throws `UsageError`.
std::vector<std::string> apply_realm_flags(std::span<char* const> arguments);
/// Rewrites an error message about a native flag to name the `-ll:` flag, if that is what the user wrote.
std::string with_realm_flag(std::string complaint, std::span<char* const> arguments);

/// Resets the loggers' levels, and then applies the values of `-level` in order. Throws `UsageError`.
void set_log_levels(const std::vector<std::string>& values);

}  // namespace debrief::detail::realm

// What /proc says about this process and those that started it.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace debrief::detail {

/// Names a process in a way that no later one shares.
struct ProcessName {
  static ProcessName of(pid_t pid);

  bool exists() const { return pid != 0; }
  /// Whether this process can tell if it runs, which takes the same kernel and namespace.
  bool is_visible() const;
  bool is_running() const;
  bool operator==(const ProcessName&) const = default;

  std::uint64_t space = 0;
  pid_t pid = 0;
  std::uint64_t started = 0;
};

struct Ancestor {
  /// As it was when the process began. Empty if it was not set.
  std::string variable(std::string_view name) const;
  /// Empty if it is not known.
  std::string working_directory() const;
  /// Where a shell started it. Empty if something else did, which need not have kept `PWD` true.
  std::string first_directory() const;

  pid_t pid = 0;
  std::vector<std::string> environment;
};

/// This process, its parent and so on, for as long as they began with `variable` set to `value`. It ends
/// before an interactive or login shell and before process 1, whose children have nothing to do with each
/// other.
std::vector<Ancestor> ancestors_with(std::string_view variable, std::string_view value);

/// Cut off after `most_bytes`.
std::vector<std::string> command_of(pid_t pid, std::size_t most_bytes);
std::string own_host_name();

}  // namespace debrief::detail

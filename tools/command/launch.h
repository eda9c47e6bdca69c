#pragma once

#include <optional>
#include <string>
#include <vector>

/// Each node takes a descriptor for every other, and Linux allows a process 1,024 by default.
inline constexpr int most_local_nodes = 256;

struct JobOptions {
  std::optional<int> nodes;  ///< If unset, the program runs once and is told of no job.
  bool fail_fast = false;
  std::vector<std::string> command;
};

struct Listener {
  int socket;
  int port;
};
/// Throws `std::system_error`.
Listener listen_on_loopback();

/// Runs the job to its end. Returns the exit code of the first process to fail, as a shell would, or 0.
/// Throws `std::system_error` if the job cannot be set up.
int launch(const JobOptions& options);

#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <filesystem>
#include <string>

#include "workloads.h"

inline std::filesystem::path own_program() { return std::filesystem::read_symlink("/proc/self/exe"); }
inline std::filesystem::path debrief_command() { return own_program().parent_path() / "debrief"; }

/// Calls `act` in a child process, and returns what that wrote to stdout.
template <class Act>
std::string output_of(Act&& act) {
  std::array<int, 2> ends{};
  require(pipe(ends.data()) == 0, "to be able to make a pipe");
  const pid_t child = fork();
  require(child >= 0, "to be able to fork");
  if (child == 0) {
    dup2(ends[1], STDOUT_FILENO);
    close(ends[1]);
    act();
    std::_Exit(0);
  }
  close(ends[1]);
  std::string output;
  std::array<char, 4096> block{};
  for (ssize_t size = 0; (size = read(ends[0], block.data(), block.size())) > 0;)
    output.append(block.data(), static_cast<std::size_t>(size));
  close(ends[0]);
  int status = 0;
  require(waitpid(child, &status, 0) == child && status == 0, "the measurement to finish");
  return output;
}

/// Returns `measure()`, run in a child process so that its threads and memory cannot affect later
/// measurements.
template <class Measure>
auto in_fresh_process(Measure&& measure) {
  decltype(measure()) figure{};
  const std::string output = output_of([&] {
    figure = measure();
    require(write(STDOUT_FILENO, &figure, sizeof figure) == sizeof figure, "to be able to report");
  });
  require(output.size() == sizeof figure, "the measurement to finish");
  std::memcpy(&figure, output.data(), sizeof figure);
  return figure;
}

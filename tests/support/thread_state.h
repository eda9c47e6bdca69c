#pragma once

#include <sys/types.h>

#include <fstream>
#include <string>

/// The state letter that Linux shows for a thread of this process.
inline char thread_state(pid_t thread) {
  std::string line;
  getline(std::ifstream("/proc/self/task/" + std::to_string(thread) + "/stat"), line);
  return line.at(line.rfind(')') + 2);
}

#pragma once

#include <chrono>
#include <ctime>

/// Keeps the calling thread busy until it has used that much CPU time.
inline void burn(std::chrono::nanoseconds cpu_time) {
  const auto used = [] {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
  };
  for (const auto start = used(); used() - start < cpu_time;) {
  }
}

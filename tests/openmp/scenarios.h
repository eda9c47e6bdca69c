// OpenMP programs with no line of Debrief in them. Each prints what it has computed.
//
// A kind is named after the function that holds its construct, so each task that a check names has a
// function.
#pragma once

#include <chrono>
#include <map>
#include <string>
#include <thread>

using Scenarios = std::map<std::string, void (*)()>;

Scenarios construct_scenarios();
Scenarios fault_scenarios();
Scenarios graph_scenarios();

/// Stands for work on a machine that has too few cores. Returns the nanoseconds that it really took.
inline long work_for(int milliseconds) {
  const auto start = std::chrono::steady_clock::now();
  std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
  return std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count();
}

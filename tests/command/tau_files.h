// Reads TAU's files, requiring all that pprof, tau_merge and Hatchet demand of them.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

struct TauProfile {
  struct Row {
    long calls;
    long child_calls;
    double exclusive;
    double inclusive;
    std::string groups;
  };

  explicit TauProfile(const std::string& path);

  std::string metric;
  std::string thread;
  std::map<std::string, Row> rows;
  std::map<std::string, std::array<double, 5>> events;
};

/// The records between the opening and the closing ones, as "+name", "-name", "name=value" or "send 0x...".
std::vector<std::string> read_tau_trace(const std::string& directory, int node, int thread);

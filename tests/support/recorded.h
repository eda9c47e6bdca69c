#pragma once

#include <debrief/profiling/recording.h>

#include <map>

/// All that a recording holds.
struct Recorded {
  explicit Recorded(const std::string& path) {
    debrief::RecordingReader reader(path);
    reader.read({.response = [this](const debrief::ProfilingResponse& each) { responses.emplace_back(each); },
                 .link = [this](const debrief::EventLink& link) { links.push_back(link); }});
    processes = reader.processes();
    for (const std::string& gap : reader.gaps()) gaps += gap + '\n';
    is_damaged = reader.is_damaged();
  }

  std::map<std::string, int> count_by_name() const {
    std::map<std::string, int> counts;
    for (const debrief::ProfilingResponse& response : responses)
      ++counts[response.get<debrief::ProfilingMeasurements::OperationIdentity>()->name];
    return counts;
  }

  std::vector<debrief::OwnedProfilingResponse> responses;
  std::vector<debrief::EventLink> links;
  std::vector<debrief::RecordedProcess> processes;
  std::string gaps;
  bool is_damaged = false;
};

#pragma once

#include "analysis/graph.h"

/// The chain that set the run time: from the last completion back, always to what came last.
struct CriticalPath {
  /// A stretch that belongs to one task or transfer, or to none.
  struct Step {
    Timestamp from;
    Timestamp to;
    Timestamp running = 0;
    Timestamp queued = 0;  ///< It was ready, or free to resume, and had no processor.
    Index operation;
    Via via = Via::UNKNOWN;  ///< How the step before led to it.
  };

  std::deque<Step> steps;  ///< In order of time, from 0 to the profile's end.
  // These five add up to the elapsed time.
  Timestamp running = 0;
  Timestamp queued = 0;
  Timestamp outside = 0;   ///< The program's own threads were at work.
  Timestamp handover = 0;  ///< News of an event was on its way.
  Timestamp unknown = 0;
};

/// The chain that would set the run time if there were always a processor free.
struct Span {
  Timestamp length = 0;
  std::map<Index, Timestamp> running;  ///< By kind; `none` stands for the outside threads.
};

/// Whether the profile has any work, and all of it rather than a sample.
bool has_critical_path(const Profile& profile);
/// It has no steps unless the profile `has_critical_path`.
CriticalPath find_critical_path(const Graph& graph);
/// For each operation, whether it is on that path.
std::vector<bool> critical_operations(const Profile& profile, const CriticalPath& path);
Span find_span(const Graph& graph);

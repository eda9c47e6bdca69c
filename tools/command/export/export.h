#pragma once

#include "analysis/graph.h"
#include "export/trace.h"

/// Only the operations that reach into it are exported.
struct Window {
  bool overlaps(Timestamp start, Timestamp end) const { return end >= from && start <= to; }

  Timestamp from = 0;
  Timestamp to = INT64_MAX;
};

void export_trace(const Graph& graph, Window window, TraceWriter& writer);
/// The regions' part of that. Its lanes come after `last_lane`.
void add_region_lanes(const Profile& profile, Window window, Index last_lane, TraceWriter& writer);
/// These two fill a directory.
void export_tau_profile(const Profile& profile, const std::string& directory);
void export_tau_trace(const Profile& profile, Window window, const std::string& directory);
void export_csv(const Graph& graph, Window window, OutputFile& out);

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
void export_csv(const Graph& graph, Window window, OutputFile& out);

#pragma once

#include "analysis/report.h"
#include "output/file.h"

/// Writes the report as one page. Beyond `most_operations`, it lists only the critical and the longest.
void write_page(const Graph& graph, const CriticalPath& path, Json report, std::size_t most_operations,
                OutputFile& out);

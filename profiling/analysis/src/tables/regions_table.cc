// The table with a row for each call of a region, or for each part of one between two suspensions.
#include "tables/parts.h"

namespace debrief::analysis {

DataTable regions_table(const Graph& graph, Window window) {
  const RegionTables& regions = graph.profile().regions;
  std::vector<Index> roots(regions.rows.size());
  std::vector<std::string> paths(regions.rows.size());
  for (Index index = 0; index < regions.rows.size(); ++index) {
    const RegionRow& row = regions.rows[index];
    roots[index] = row.is_root() ? index : roots[row.parent];
    if (row.is_root()) continue;
    paths[index] = regions.rows[row.parent].is_root() ? row.name : paths[row.parent] + " > " + row.name;
  }
  std::vector<const RegionSpan*> spans;
  for (const RegionSpan& span : regions.spans) {
    if (window.overlaps(span.from, span.to)) spans.push_back(&span);
  }

  TableBuilder builder(graph, std::move(spans));
  builder.add("name", Column::TEXT,
              [&regions](const RegionSpan* span) { return text_cell(regions.rows[span->row].name); });
  builder.add("groups", Column::TEXT,
              [&regions](const RegionSpan* span) { return text_cell(regions.rows[span->row].groups); });
  builder.add("thread", Column::TEXT, [&regions](const RegionSpan* span) {
    return text_cell(regions.threads[regions.rows[span->row].thread].name);
  });
  builder.add("task", Column::TEXT, [&regions, roots = std::move(roots)](const RegionSpan* span) {
    const std::string& task = regions.rows[roots[span->row]].name;
    return task.empty() ? Column::Cell() : text_cell(task);
  });
  builder.add("path", Column::TEXT,
              [paths = std::move(paths)](const RegionSpan* span) { return text_cell(paths[span->row]); });
  builder.add("start_ns", Column::TIME, [](const RegionSpan* span) { return time_cell(span->from); });
  builder.add("end_ns", Column::TIME, [](const RegionSpan* span) { return time_cell(span->to); });
  return std::move(builder.table);
}

}  // namespace debrief::analysis

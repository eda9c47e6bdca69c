#include <debrief/analysis/tables.h>

#include "tables/parts.h"

namespace debrief::analysis {

DataTable make_table(std::string_view name, const Graph& graph, std::optional<Window> window) {
  if (name == "operations") return operations_table(graph, window.value_or(Window()));
  if (name == "dependencies") return dependencies_table(graph, window.value_or(Window()));
  if (name == "regions") return regions_table(graph, window.value_or(Window()));
  if (name != "kinds" && name != "findings") throw UsageError(fmt::format("there is no table {:?}", name));
  if (window) throw UsageError(fmt::format("the table of {} is of the whole run, and not of a part", name));
  return name == "kinds" ? kinds_table(graph) : findings_table(graph);
}

}  // namespace debrief::analysis

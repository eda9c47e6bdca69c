// Finding things by name in the library's results.
#pragma once

#include <debrief/analysis.h>

#include <algorithm>

#include "command/script.h"
#include "support/catch.h"

using namespace std::chrono_literals;

template <class Rows, class Row = typename Rows::value_type>
Row row_named(const Rows& rows, const std::string& name) {
  const auto found = std::ranges::find(rows, name, &Row::name);
  INFO(name);
  REQUIRE(found != rows.end());
  return *found;
}

inline const std::string& name_of_operation(const analysis::Profile& profile, analysis::Index operation) {
  return profile.kinds[profile.operations.at(operation).kind].name;
}

inline analysis::Index operation_named(const analysis::Profile& profile, const std::string& name) {
  analysis::Index row = 0;
  while (name_of_operation(profile, row) != name) ++row;
  return row;
}

/// The names along the critical path, as in "a b c".
inline std::string names_on_path(const analysis::Graph& graph) {
  const analysis::CriticalPath path = analysis::find_critical_path(graph).value();
  std::string names;
  for (const analysis::CriticalPath::Step& step : path.steps) {
    if (step.operation != analysis::none)
      names += (names.empty() ? "" : " ") + name_of_operation(graph.profile(), step.operation);
  }
  return names;
}

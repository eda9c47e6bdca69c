// The tables that `make_table` chooses from, and what they share.
#pragma once

#include <debrief/analysis/tables.h>

#include "helpers.h"

namespace debrief::analysis {

DataTable operations_table(const Graph& graph, Window window);
DataTable dependencies_table(const Graph& graph, Window window);
DataTable regions_table(const Graph& graph, Window window);
DataTable kinds_table(const Graph& graph);
DataTable findings_table(const Graph& graph);

/// Makes a table with a row for each element of a vector. Its columns keep that and the graph alive, so their
/// functions may refer to the profile.
template <class Row>
class TableBuilder {
 public:
  TableBuilder(const Graph& graph, std::vector<Row> rows)
      : source_(std::make_shared<const std::pair<Graph, std::vector<Row>>>(graph, std::move(rows))) {
    table.rows = source_->second.size();
  }

  /// `cell_of` takes an element, and returns its cell.
  template <class CellOf>
  void add(std::string name, Column::Type type, CellOf cell_of) {
    auto cell = [source = source_, cell_of = std::move(cell_of)](std::size_t row) -> Column::Cell {
      return std::invoke(cell_of, source->second[row]);
    };
    table.columns.push_back({std::move(name), type, std::move(cell)});
  }

  DataTable table;

 private:
  std::shared_ptr<const std::pair<Graph, std::vector<Row>>> source_;
};

inline Column::Cell time_cell(Timestamp time) { return time != never ? Duration(time) : Column::Cell(); }
inline Column::Cell text_cell(std::string_view text) { return text; }

template <class T>
Column::Cell optional_cell(const std::optional<T>& value) {
  return value ? Column::Cell(*value) : Column::Cell();
}

/// The job of the first operation keeps the ids that it knew, and those of other jobs are shifted clear.
inline Column::Cell id_cell(const Profile& profile, EventKey event) {
  return event != 0 ? profile.id_of(event, profile.operations.front()) : Column::Cell();
}

/// The name of the type of each kind.
inline std::vector<std::string> type_names(const Profile& profile) {
  std::vector<std::string> names;
  names.reserve(profile.kinds.size());
  for (const Kind& kind : profile.kinds) names.push_back(printed(kind.type));
  return names;
}

inline bool is_call(const Profile& profile, Index operation) {
  return profile.kinds[profile.operations[operation].kind].is_callback();
}

/// Whether the table of operations has it. The calls of callbacks are left out.
inline bool has_row(const Profile& profile, Index operation, Window window) {
  const Operation& each = profile.operations[operation];
  if (is_call(profile, operation)) return false;
  return each.complete == never ||
         window.overlaps(each.has_run() ? each.start : each.complete, each.complete);
}

/// The operation itself; or for the call of a callback, which has no row, what that heard of. May be `none`.
inline Index listed_operation(const Graph& graph, Index operation) {
  constexpr int most_hops = 64;  // One call can lead to another, and a damaged file can hold a cycle.
  for (int hop = 0; hop < most_hops && operation != none; ++hop) {
    if (!is_call(graph.profile(), operation)) return operation;
    operation = graph.cause_of_start(operation).operation.value_or(none);
  }
  return none;
}

}  // namespace debrief::analysis

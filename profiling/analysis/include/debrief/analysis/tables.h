/// @file
/// A run as tables with named columns, for CSV files and data frames. docs/formats.md lists the columns.
///
///     const DataTable table = make_table("operations", graph);
///     for (const Column& column : table.columns) {
///       for (std::size_t row = 0; row < table.rows; ++row) use(column.name, column.cell(row));
///     }
#pragma once

#include <debrief/analysis/graph.h>

#include <array>
#include <variant>

#pragma GCC visibility push(default)

namespace debrief::analysis {

struct Column {
  /// `std::monostate` stands for what is absent. Text is valid as long as the column.
  using Cell = std::variant<std::monostate, EventId, Duration, bool, std::int64_t, double, std::string_view>;

  enum Type : std::uint8_t {
    ID,       ///< An `EventId` that is unique over all the jobs of the recording.
    TIME,     ///< A `Duration`. A moment counts from the start of the profile.
    FLAG,     ///< A `bool`.
    INTEGER,  ///< A `std::int64_t`.
    REAL,     ///< A `double`; for a tag, also an integer.
    WORD,     ///< One of the library's own names, which has only letters, spaces and underscores.
    TEXT,     ///< Any text; for a tag, also a number.
  };

  std::string name;  ///< Only those that hold users' text have a space.
  Type type = TEXT;
  /// Takes a row below `DataTable::rows`. It keeps the profile alive, and any number of threads may call it.
  std::function<Cell(std::size_t row)> cell{};
};

/// Cells are computed when they are asked for, so a table takes little memory.
struct DataTable {
  std::size_t rows = 0;
  std::vector<Column> columns{};
  std::vector<std::string> warnings{};  ///< What the table lacks, in sentences with no capital or full stop.
};

inline constexpr std::array<std::string_view, 5> table_names{"operations", "dependencies", "regions", "kinds",
                                                             "findings"};

/// With a window, it has only the rows that reach into it. Throws `UsageError` for a name that is not among
/// `table_names`, and for a window on "kinds" or "findings", which are of the whole run.
DataTable make_table(std::string_view name, const Graph& graph, std::optional<Window> window = {});

}  // namespace debrief::analysis

#pragma GCC visibility pop

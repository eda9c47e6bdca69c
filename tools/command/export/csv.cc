// `--format csv`: one of the analysis library's tables, as RFC 4180 has it.
#include <debrief/analysis/tables.h>
#include <fmt/format.h>

#include "export/exporters.h"
#include "output/file.h"
#include "output/progress.h"
#include "output/text.h"

namespace {

using CsvColumn = debrief::analysis::Column;

// Spreadsheets take text that begins with `=`, `+` and the like for a formula, even in quotes, unless an
// apostrophe precedes it.
void append_quoted(std::string& line, std::string_view text) {
  const std::size_t first = text.find_first_not_of(' ');
  const bool is_formula = first != std::string_view::npos &&
                          std::string_view("=+-@\t\r\n").find(text[first]) != std::string_view::npos;
  line += is_formula ? "\"'" : "\"";
  for (const char letter : text) {
    line += letter != '\0' ? std::string_view(&letter, 1) : "\uFFFD";  // Many readers end a cell at a NUL.
    if (letter == '"') line += '"';
  }
  line += '"';
}

struct CsvCellWriter {
  void operator()(std::monostate /*absent*/) const {}
  void operator()(debrief::EventId event) const { line += fmt::format("{:#x}", event.id); }
  void operator()(Duration time) const { line += fmt::to_string(time.count()); }
  void operator()(bool flag) const { line += flag ? '1' : '0'; }
  void operator()(std::int64_t number) const { line += fmt::to_string(number); }
  void operator()(double number) const { line += fmt::to_string(number); }
  void operator()(std::string_view text) const {
    if (needs_quotes) {
      append_quoted(line, text);
    } else {
      line += text;
    }
  }

  std::string& line;
  bool needs_quotes;
};

}  // namespace

void export_csv(const ExportJob& job) {
  const bool is_part = job.window.from > 0 || job.window.to < job.profile->end;
  const debrief::analysis::DataTable table =
      make_table(job.table, Graph(job.profile), is_part ? std::optional(job.window) : std::nullopt);
  for (const std::string& warning : table.warnings) say(warning);

  OutputFile out(job.output);
  std::string line;
  const auto write_line = [&](auto append_cell) {
    line.clear();
    for (const CsvColumn& column : table.columns) {
      append_cell(column);
      line += &column != &table.columns.back() ? "," : "\r\n";
    }
    out.write(line);
  };
  write_line([&](const CsvColumn& column) {
    CsvCellWriter{line, column.name.find(' ') != std::string::npos}(std::string_view(column.name));
  });
  Progress progress("writing");
  for (std::size_t row = 0; row < table.rows; ++row) {
    progress.show(row, table.rows);
    write_line([&](const CsvColumn& column) {
      std::visit(CsvCellWriter{line, column.type != CsvColumn::WORD}, column.cell(row));
    });
  }
  out.close();
}

// One row for each operation, as RFC 4180 has it.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "export/exporters.h"
#include "output/file.h"
#include "output/progress.h"
#include "output/text.h"

namespace {

/// Spreadsheets take text that begins with `=`, `+` and the like for a formula, even in quotes, unless an
/// apostrophe precedes it.
std::string text_cell(std::string_view text) {
  const std::size_t first = text.find_first_not_of(' ');
  const bool is_formula = first != std::string_view::npos &&
                          std::string_view("=+-@\t\r\n").find(text[first]) != std::string_view::npos;
  std::string cell = is_formula ? "\"'" : "\"";
  for (const char letter : text) {
    cell += letter != '\0' ? std::string_view(&letter, 1) : "\uFFFD";  // Many readers end a cell at a NUL.
    if (letter == '"') cell += '"';
  }
  return cell + '"';
}

std::string time_cell(Timestamp time) { return time != never ? fmt::to_string(time) : ""; }
std::string duration_cell(std::optional<Duration> time) { return time ? fmt::to_string(time->count()) : ""; }

bool is_within(Window window, const Operation& operation) {
  return operation.complete == never ||
         window.overlaps(operation.has_run() ? operation.start : operation.complete, operation.complete);
}

class CsvTable {
 public:
  explicit CsvTable(const std::shared_ptr<const Profile>& profile);

  const std::string& headings() const { return headings_; }
  std::string row(Index index) const;

 private:
  std::string_view critical_cell(Index index) const;

  const Graph graph_;
  const Profile& profile_;
  std::vector<bool> is_critical_;
  std::vector<std::string> kind_cells_;
  std::vector<std::size_t>
      counter_columns_;  // For each of the profile's counters, counted from the first such.
  std::size_t counter_column_count_ = 0;
  std::string headings_ =
      "name,type,track,event,creator,precondition,cause,via,create_ns,ready_ns,start_ns,end_ns,complete_ns,"
      "blocked_ns,gpu_ns,critical,failure";
};

CsvTable::CsvTable(const std::shared_ptr<const Profile>& profile)
    : graph_(profile), profile_(*profile), is_critical_(critical_operations(graph_)) {
  for (const Kind& kind : profile_.kinds)
    kind_cells_.push_back(text_cell(kind.name) + ',' + printed(kind.type));
  if (!profile_.placements.empty()) headings_ += ",placement";
  std::map<std::string_view, std::size_t> columns;
  for (const KindCounter& counter : profile_.counters) {
    const auto [column, is_new] = columns.try_emplace(counter.name, columns.size());
    if (is_new) headings_ += ',' + text_cell("counter " + counter.name);
    counter_columns_.push_back(column->second);
  }
  counter_column_count_ = columns.size();
  headings_ += "\r\n";
}

std::string_view CsvTable::critical_cell(Index index) const {
  if (!profile_.knows_dependencies) return "";
  return is_critical_[index] ? "1" : "0";
}

std::string CsvTable::row(Index index) const {
  const Operation& each = profile_.operations[index];
  const Cause cause = graph_.cause_of_start(index);
  const Failure* failure = profile_.failure_of(index);
  std::string placement = profile_.placements.empty() ? "" : ",";
  if (each.placement != none) placement += text_cell(profile_.placements[each.placement].name);
  std::vector<std::string> counters(counter_column_count_, ",");
  for (const CounterValue& value : profile_.counter_values_of(index))
    counters[counter_columns_[value.counter]] = fmt::format(",{}", value.value);
  return fmt::format(
      "{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},{}{}{}\r\n", kind_cells_[each.kind],
      each.is_work() ? text_cell(profile_.tracks[each.track].name) : "",
      event_text(profile_, each, each.event), event_text(profile_, each, each.creator),
      event_text(profile_, each, each.precondition),
      cause.operation ? event_text(profile_, each, profile_.operations[*cause.operation].event) : "",
      each.is_work() ? name_of(cause.via) : "", time_cell(each.create), time_cell(each.ready),
      time_cell(each.start), time_cell(each.end), time_cell(each.complete),
      duration_cell(profile_.blocked_time(index)), duration_cell(profile_.device_time(index)),
      critical_cell(index), failure != nullptr ? text_cell(failure->reason) : "", placement,
      fmt::join(counters, ""));
}

}  // namespace

void export_csv(const ExportJob& job) {
  OutputFile out(job.output);
  const CsvTable table(job.profile);
  out.write(table.headings());
  Progress progress("writing");
  for (Index index = 0; index < job.profile->operations.size(); ++index) {
    progress.show(index, job.profile->operations.size());
    if (is_within(job.window, job.profile->operations[index])) out.write(table.row(index));
  }
  out.close();
}

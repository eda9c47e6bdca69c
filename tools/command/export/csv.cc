// One row for each operation, as RFC 4180 has it.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analysis/critical_path.h"
#include "export/export.h"
#include "output/progress.h"
#include "output/text.h"

namespace {

/// Spreadsheets take text that begins with one of these for a formula, even in quotes, unless an apostrophe
/// precedes it.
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

template <class Pieces>
Timestamp length_of(const Pieces& pieces) {
  Timestamp sum = 0;
  for (const auto& piece : pieces) sum += piece.to - piece.from;
  return sum;
}

bool is_within(Window window, const Operation& operation) {
  return operation.complete == never ||
         window.overlaps(operation.has_run() ? operation.start : operation.complete, operation.complete);
}

}  // namespace

void export_csv(const Graph& graph, Window window, OutputFile& out) {
  const Profile& profile = graph.profile();
  const std::vector<bool> is_critical = critical_operations(profile, find_critical_path(graph));
  std::string headings =
      "name,type,track,event,creator,precondition,cause,via,create_ns,ready_ns,start_ns,end_ns,complete_ns,"
      "blocked_ns,gpu_ns,critical,failure";
  std::map<std::string_view, std::size_t> counter_columns;
  for (const Counter& counter : profile.counters) {
    if (counter_columns.try_emplace(counter.name, counter_columns.size()).second)
      headings += ',' + text_cell("counter " + counter.name);
  }
  out.write(headings + "\r\n");

  std::vector<std::string> kind_cells;
  kind_cells.reserve(profile.kinds.size());
  for (const Kind& kind : profile.kinds)
    kind_cells.push_back(text_cell(kind.name) + ',' + printed(kind.type));
  Progress progress("writing");
  for (Index index = 0; index < profile.operations.size(); ++index) {
    progress.show(index, profile.operations.size());
    const Operation& each = profile.operations[index];
    if (!is_within(window, each)) continue;
    const Graph::Cause cause =
        each.is_work() ? graph.cause_of(Graph::ready(index)) : Graph::Cause{none, Via::UNKNOWN};
    std::vector<std::string> counters(counter_columns.size(), ",");
    for (const CounterValue& value : rows_of(profile.counter_values, index))
      counters[counter_columns[profile.counters[value.counter].name]] = fmt::format(",{}", value.value);
    const auto device_work = rows_of(profile.device_work, index);
    out.write(fmt::format(
        "{},{},{},{},{},{},{},{},{},{},{},{},{},{},{:d},{}{}\r\n", kind_cells[each.kind],
        each.is_work() ? text_cell(profile.tracks[each.track].name) : "",
        profile.event_text(each, each.event), profile.event_text(each, each.creator),
        profile.event_text(each, each.precondition),
        cause.operation != none ? profile.event_text(each, profile.operations[cause.operation].event) : "",
        each.is_work() ? via_names.at(static_cast<std::size_t>(cause.via)) : "", time_cell(each.create),
        time_cell(each.ready), time_cell(each.start), time_cell(each.end), time_cell(each.complete),
        time_cell(each.is_work() ? length_of(rows_of(profile.blockages, index)) : never),
        time_cell(device_work.empty() ? never : length_of(device_work)), bool{is_critical[index]},
        each.failure != none ? text_cell(profile.failures[each.failure].reason) : "",
        fmt::join(counters, "")));
  }
}

// The CSV table with a row for each operation.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "export/csv.h"
#include "output/progress.h"
#include "output/text.h"

namespace {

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
  std::string launch_cells(Index index) const;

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

  std::map<std::string_view, std::size_t> columns;
  for (const KindCounter& counter : profile_.counters) {
    const auto [column, is_new] = columns.try_emplace(counter.name, columns.size());
    if (is_new) headings_ += ',' + text_cell("counter " + counter.name);
    counter_columns_.push_back(column->second);
  }
  counter_column_count_ = columns.size();
  // Later columns come last, so that those of release 1.0.0 keep their places.
  if (!profile_.placements.empty()) headings_ += ",placement";
  if (!profile_.sources.empty()) headings_ += ",source";
  if (profile_.has_off_cpu_times) headings_ += ",off_cpu_ns";
  for (const std::string& tag : profile_.tag_names)
    headings_ += ',' + (tag == "size" ? tag : text_cell("tag " + tag));
  headings_ += "\r\n";
}

std::string_view CsvTable::critical_cell(Index index) const {
  if (!profile_.knows_dependencies) return "";
  return is_critical_[index] ? "1" : "0";
}

std::string CsvTable::launch_cells(Index index) const {
  const Operation& each = profile_.operations[index];
  std::optional<Duration> off_cpu;
  if (const auto* time = profile_.off_cpu_time_of(index)) off_cpu = time->asleep + time->preempted;
  std::vector<std::string> tags(profile_.tag_names.size(), ",");
  for (const TagValue& tag : profile_.tags_of(index)) {
    const auto* text = std::get_if<std::string>(&tag.value);
    tags[tag.name] = ',' + (text != nullptr ? text_cell(*text) : tag_text(tag.value));
  }
  std::string cells;
  if (!profile_.placements.empty())
    cells += ',' + (each.placement != none ? text_cell(profile_.placements[each.placement].name) : "");
  if (!profile_.sources.empty())
    cells += ',' + (each.source != none ? text_cell(profile_.sources[each.source]) : "");
  if (profile_.has_off_cpu_times) cells += ',' + duration_cell(off_cpu);
  return fmt::format("{}{}", cells, fmt::join(tags, ""));
}

std::string CsvTable::row(Index index) const {
  const Operation& each = profile_.operations[index];
  Cause cause = graph_.cause_of_start(index);
  // A call of a callback has no row, so what it heard of stands for it.
  if (cause.operation && profile_.kinds[profile_.operations[*cause.operation].kind].is_callback())
    cause.operation = graph_.cause_of_start(*cause.operation).operation;
  const Failure* failure = profile_.failure_of(index);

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
      critical_cell(index), failure != nullptr ? text_cell(failure->reason) : "", fmt::join(counters, ""),
      launch_cells(index));
}

}  // namespace

void write_operations_table(const ExportJob& job, OutputFile& out) {
  const CsvTable table(job.profile);
  out.write(table.headings());
  Progress progress("writing");
  for (Index index = 0; index < job.profile->operations.size(); ++index) {
    progress.show(index, job.profile->operations.size());
    const Operation& operation = job.profile->operations[index];
    if (is_within(job.window, operation) && !job.profile->kinds[operation.kind].is_callback())
      out.write(table.row(index));
  }
}

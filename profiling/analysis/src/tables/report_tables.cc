// The kinds and the findings, with the names that the report's JSON gives their figures.
#include <debrief/analysis/findings.h>

#include <cmath>

#include "tables/parts.h"

namespace debrief::analysis {

namespace {

/// Absent past 285 years, which a `Duration` cannot hold.
Column::Cell sum_cell(std::optional<TotalDuration> sum) {
  return sum && sum->count() < 9e18 ? Duration(std::llround(sum->count())) : Column::Cell();
}

}  // namespace

DataTable kinds_table(const Graph& graph) {
  const KindTable kinds = summarize(graph.profile()).kinds;
  TableBuilder builder(graph, std::vector(kinds.begin(), kinds.end()));  // Its cells refer to the rows' text.
  const auto add_count = [&](const char* name, std::uint64_t KindFigures::*count) {
    builder.add(name, Column::INTEGER,
                [count](const KindFigures& kind) { return static_cast<std::int64_t>(kind.*count); });
  };
  const auto add_quantile = [&](const char* name, std::optional<Duration> KindFigures::*time) {
    builder.add(name, Column::TIME, [time](const KindFigures& kind) { return optional_cell(kind.*time); });
  };
  const auto add_share = [&](const char* name, TotalDuration TimeSplit::*share) {
    builder.add(name, Column::TIME, [share](const KindFigures& kind) { return sum_cell(kind.time.*share); });
  };
  builder.add("name", Column::TEXT, &KindFigures::name);
  builder.add("type", Column::WORD, [types = type_names(graph.profile())](const KindFigures& kind) {
    return text_cell(types[kind.kind]);
  });
  add_count("count", &KindFigures::count);
  add_count("failed", &KindFigures::failed);
  builder.add("total_ns", Column::TIME, [](const KindFigures& kind) { return sum_cell(kind.total); });
  add_quantile("median_ns", &KindFigures::median);
  add_quantile("p99_ns", &KindFigures::p99);
  add_quantile("max_ns", &KindFigures::maximum);
  add_share("waiting_ns", &TimeSplit::waiting);
  add_share("queued_ns", &TimeSplit::queued);
  add_share("running_ns", &TimeSplit::running);
  add_share("blocked_ns", &TimeSplit::blocked);
  builder.add("source", Column::TEXT, [](const KindFigures& kind) { return optional_cell(kind.source); });
  add_quantile("running_median_ns", &KindFigures::running_median);
  add_quantile("running_p99_ns", &KindFigures::running_p99);
  add_quantile("waiting_median_ns", &KindFigures::waiting_median);
  add_quantile("queued_median_ns", &KindFigures::queued_median);
  builder.add("off_cpu_ns", Column::TIME, [](const KindFigures& kind) { return sum_cell(kind.off_cpu); });
  builder.add("gpu_ns", Column::TIME, [](const KindFigures& kind) { return sum_cell(kind.device_time); });
  return std::move(builder.table);
}

DataTable findings_table(const Graph& graph) {
  const Summary summary = summarize(graph.profile());
  const std::optional<CriticalPath> path = find_critical_path(graph);
  const std::optional<Predictor> predictor = path ? std::optional<Predictor>(graph) : std::nullopt;

  TableBuilder builder(graph, find_findings(graph, summary, path, predictor));
  builder.add("id", Column::WORD, [](const Finding& finding) { return name_of(finding.cause); });
  builder.add("kind", Column::TEXT, [](const Finding& finding) { return optional_cell(finding.kind); });
  builder.add("source", Column::TEXT, [](const Finding& finding) { return optional_cell(finding.source); });
  builder.add("cost_ns", Column::TIME, &Finding::cost);
  builder.add("text", Column::TEXT, &Finding::text);
  builder.add("advice", Column::TEXT, &Finding::advice);
  builder.add("predicted_gain_ns", Column::TIME,
              [](const Finding& finding) { return optional_cell(finding.predicted_gain); });
  return std::move(builder.table);
}

}  // namespace debrief::analysis

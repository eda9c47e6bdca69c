// `debrief report`.
#include "output/report.h"

#include <fmt/format.h>

#include <future>
#include <nlohmann/json.hpp>

#include "commands.h"
#include "output/progress.h"
#include "output/text.h"

namespace {

/// The summary does not need the graph, so a second thread makes it meanwhile.
Report analyse(const std::shared_ptr<const Profile>& profile) {
  Progress progress("analysing");
  std::future<Summary> summary = std::async(std::launch::async, [&] { return summarize(*profile); });
  const Graph graph(profile);
  progress.show(0.6);
  std::optional<Parallelism> parallelism = find_parallelism(graph);
  Report report{.graph = graph, .summary = summary.get(), .parallelism = std::move(parallelism)};
  // The path can have a step for each operation, so it waits until the summary has freed its memory.
  std::future<std::optional<Predictor>> predictor = std::async(std::launch::async, [&] {
    return why_no_critical_path(*profile) ? std::nullopt : std::optional<Predictor>(graph);
  });
  report.path = find_critical_path(graph);
  if (report.path)
    std::ranges::move(warnings_about(*report.path), std::back_inserter(report.summary.warnings));
  report.predictor = predictor.get();
  progress.show(0.8);
  report.findings = find_findings(graph, report.summary, report.path, report.predictor);
  return report;
}

}  // namespace

int report(const ReportOptions& options) {
  constexpr std::size_t usual_rows = 24;
  const std::shared_ptr<const Profile> profile = read_profile(
      options.file, {.split_by = options.by, .from = options.from, .to = options.to, .last = options.last});
  std::optional<OutputFile> page;
  if (options.html) page.emplace(*options.html);
  const Report report = analyse(profile);

  if (options.json) {
    fmt::print("{}\n", report_json(report).dump(2));
  } else if (!page) {
    print_report(report, options.all ? SIZE_MAX : usual_rows);
  }
  if (page) {
    for (const Warning& warning : report.summary.warnings) say(warning.text);
    write_page(report, options.most_operations, *page);
    page->close();
  }
  return profile->is_damaged ? EXIT_DAMAGED : 0;
}

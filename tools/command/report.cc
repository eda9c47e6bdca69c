// `debrief report`.
#include "output/report.h"

#include <fmt/format.h>
#include <malloc.h>

#include <future>

#include "commands.h"
#include "output/progress.h"
#include "output/text.h"

namespace {

/// Left to itself, glibc keeps what a thread has freed for that thread, and after a while keeps large blocks
/// too. The steps of a report run on several threads, so it would hold the sum of their peaks.
void share_freed_memory() {
#ifdef __GLIBC__
  mallopt(M_ARENA_MAX, 1);
  mallopt(M_MMAP_THRESHOLD, 1 << 20);
  mallopt(M_TRIM_THRESHOLD, 4 << 20);
#endif
}

/// The summary is made beside the graph, and the parallelism beside the path and the findings.
Report analyse(const std::shared_ptr<const Profile>& profile) {
  constexpr std::launch on_a_thread_if_any = std::launch::async | std::launch::deferred;
  Progress progress("analysing");
  std::future<Summary> summary = std::async(on_a_thread_if_any, [&] { return summarize(*profile); });
  const Graph graph(profile);
  progress.show(0.3);
  std::future<std::optional<Parallelism>> parallelism =
      std::async(on_a_thread_if_any, [&] { return find_parallelism(graph); });
  // The path can have a step for each operation, so it waits until the summary has freed its memory.
  Report report{.graph = graph, .summary = summary.get(), .path = find_critical_path(graph)};
  if (report.path) {
    std::ranges::move(warnings_about(*report.path), std::back_inserter(report.summary.warnings));
    report.predictor.emplace(graph);
  }
  progress.show(0.5);
  report.findings = find_findings(graph, report.summary, report.path, report.predictor);
  report.parallelism = parallelism.get();
  return report;
}

}  // namespace

int report(const ReportOptions& options) {
  constexpr std::size_t usual_rows = 24;
  share_freed_memory();
  const std::shared_ptr<const Profile> profile = read_profile(
      options.file, {.split_by = options.by, .from = options.from, .to = options.to, .last = options.last});
  std::optional<OutputFile> page;
  if (options.html) page.emplace(*options.html);
  const Report report = analyse(profile);

  if (options.json) {
    print_report_json(report);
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

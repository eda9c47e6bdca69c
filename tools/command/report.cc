// `debrief report` and `debrief export`.
#include <fmt/format.h>

#include <future>

#include "commands.h"
#include "export/export.h"
#include "output/page.h"
#include "output/progress.h"
#include "output/report_text.h"
#include "output/text.h"

int report(const ReportOptions& options) {
  constexpr std::size_t usual_rows = 24;
  Profile profile = load_profile(options.file);
  std::optional<OutputFile> page;
  if (options.html) page.emplace(*options.html);

  std::optional<Progress> progress("analysing");
  // The graph changes only the profile's waits and links, which the report does not read.
  std::future<Json> figures = std::async(std::launch::async, [&] { return make_report(profile); });
  const Graph graph(profile);
  Json report = figures.get();
  progress->show(0.9);
  const CriticalPath path = find_critical_path(graph);
  if (has_critical_path(profile)) add_critical_path(graph, path, report);
  progress.reset();

  if (options.json) {
    fmt::print("{}\n", report.dump(2));
  } else if (!page) {
    print_report(report, options.all ? SIZE_MAX : usual_rows);
  }
  if (page) {
    for (const Json& warning : report["warnings"]) say(warning.get<std::string>());
    write_page(graph, path, std::move(report), options.most_operations, *page);
    page->close();
  }
  return profile.is_damaged ? EXIT_DAMAGED : 0;
}

int export_recording(const ExportOptions& options) {
  constexpr std::uint64_t heavy_trace_bytes = 250'000'000;
  Profile profile = load_profile(options.file);
  for (const std::string& warning : warnings_about(profile)) say(warning);
  const Window window{std::llround(options.from * 1e9), std::llround(options.to * 1e9)};
  if (window.from > std::min(window.to, profile.elapsed)) {
    say(fmt::format("--from is past --to, or past the end of the run at {}",
                    duration_text(static_cast<double>(profile.elapsed))));
    return EXIT_USAGE;
  }
  if (profile.clock_error != 0) {
    say(fmt::format("times on different nodes may be off by {}",
                    duration_text(static_cast<double>(profile.clock_error))));
  }
  if (options.format == "tau") export_tau_profile(profile, options.output);
  if (options.format == "tau-trace") export_tau_trace(profile, window, options.output);
  if (options.format.starts_with("tau")) return profile.is_damaged ? EXIT_DAMAGED : 0;
  OutputFile out(options.output);
  const Graph graph(profile);
  if (options.format == "csv") {
    export_csv(graph, window, out);
  } else {
    export_trace(graph, window, *(options.format == "chrome" ? chrome_writer(out) : perfetto_writer(out)));
    if (out.size() > heavy_trace_bytes) {
      say(fmt::format("the trace has {}, which a browser may fail to load; --from and --to export a part",
                      bytes_text(static_cast<double>(out.size()))));
    }
  }
  out.close();
  return profile.is_damaged ? EXIT_DAMAGED : 0;
}

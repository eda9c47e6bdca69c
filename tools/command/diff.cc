// `debrief diff`.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "commands.h"
#include "output/text.h"
#include "profile.h"

namespace {

Summary summarize_file(const std::string& path) {
  Summary summary = summarize(*read_profile(path, false));
  for (const Warning& warning : summary.warnings) {
    if (warning.topic != Warning::DEPENDENCIES_UNKNOWN) say(one_line(path) + ": " + warning.text);
  }
  return summary;
}

std::string change_text(std::optional<double> percent) {
  return percent ? fmt::format("{:+.1f}%", *percent) : "-";
}

std::string note_on(const KindComparison& kind) {
  if (!kind.before || !kind.after) return kind.after ? "only in B" : "only in A";
  if (kind.before->failed == kind.after->failed) return {};
  return fmt::format("{} failed in A, {} in B", count_text(kind.before->failed),
                     count_text(kind.after->failed));
}

void print_comparison(const Comparison& comparison) {
  using Side = std::optional<KindFigures>;
  const auto count = [](const Side& side) { return side ? count_text(side->count) : "-"; };
  const auto median = [](const Side& side) {
    return side && side->median ? duration_text(*side->median) : "-";
  };
  const auto total = [](const Side& side) { return side ? duration_text(side->total) : "-"; };
  Table table(
      {"kind<", "count A", "count B", "median A", "median B", "change", "total A", "total B", "change", "<"});
  for (const KindComparison& kind : comparison.kinds) {
    table.add({kind_text(kind.name, kind.type), count(kind.before), count(kind.after), median(kind.before),
               median(kind.after), change_text(kind.median_change), total(kind.before), total(kind.after),
               change_text(kind.total_change), note_on(kind)});
  }
  table.print();
}

/// Returns whether there are any.
bool print_slowdowns(const Comparison& comparison, double percent) {
  std::vector<std::string> slowdowns;
  for (const Slowdown& slowdown : comparison.slowdowns_over(percent)) {
    const KindComparison* kind = slowdown.kind ? &comparison.kinds[*slowdown.kind] : nullptr;
    slowdowns.push_back(
        (kind != nullptr ? "the median of " + kind_text(kind->name, kind->type) : "the run time") + " " +
        change_text(slowdown.percent));
  }
  if (!slowdowns.empty())
    fmt::print("\nSlower by more than {:g}%: {}\n", percent, fmt::join(slowdowns, "; "));
  return !slowdowns.empty();
}

}  // namespace

int diff(const DiffOptions& options) {
  const Summary before = summarize_file(options.before);
  const Summary after = summarize_file(options.after);
  const Comparison comparison = compare(before, after);
  fmt::print("A: {}\nB: {}\nRun time: {} in A, {} in B ({})\n", one_line(options.before),
             one_line(options.after), duration_text(before.elapsed), duration_text(after.elapsed),
             change_text(comparison.elapsed_change));
  print_comparison(comparison);

  if (options.fail_over) {
    if (comparison.later_run_failed)
      throw std::runtime_error("B has more failures than A, or no operations, so its times show nothing");
    if (print_slowdowns(comparison, *options.fail_over)) return EXIT_SLOWER;
    if (!comparison.are_complete) {
      say("a recording that is incomplete cannot show that there is no slowdown");
      return EXIT_DAMAGED;
    }
  }
  return before.is_damaged || after.is_damaged ? EXIT_DAMAGED : 0;
}

// A comparison as text for people.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "output/comparison.h"
#include "output/text.h"

namespace {

std::string mean_count_text(std::optional<double> count) {
  if (!count) return "-";
  if (*count < 10 && *count != std::round(*count)) return fmt::format("{:.1f}", *count);
  return count_text(static_cast<std::uint64_t>(std::min(std::round(*count), 1e19)));
}

/// As in "+20.0% (+15.1 to +25.2)".
std::string change_text(const Change& change) {
  if (!change.percent) return "-";
  std::string text = fmt::format("{:+.1f}%", *change.percent);
  if (change.interval)
    text += fmt::format(" ({:+.1f} to {:+.1f})", change.interval->low, change.interval->high);
  return text;
}

std::string outliers_text(const Change& change) {
  return change.outliers != 0 ? "without " + counted(change.outliers, "outlier") : "";
}

std::string note_on(const KindComparison& kind) {
  if (!kind.count.before) return kind.is_new ? "new" : "not recorded in the base";
  if (!kind.count.after) return "only in the base";
  if (kind.failed.before == kind.failed.after) return outliers_text(kind.total);
  return fmt::format("{} failed in the base, {} now", mean_count_text(kind.failed.before),
                     mean_count_text(kind.failed.after));
}

void print_side(const char* side, const ComparedRuns& runs, const std::vector<std::string>& paths) {
  std::vector<std::string> names;
  names.reserve(runs.used.size());
  for (const std::size_t run : runs.used) names.push_back(one_line(paths[run]));
  fmt::print("{}, {}: {}\n", side, counted(names.size(), "run"), fmt::join(names, ", "));
}

void print_whole_runs(const Comparison& comparison) {
  Table table({"<", "base", "new", "change<", "<"});
  const auto add = [&](const char* name, const Change& change) {
    if (change.before || change.after) {
      table.add({name, time_if_known(change.before), time_if_known(change.after), change_text(change),
                 outliers_text(change)});
    }
  };
  add("Run time", comparison.elapsed);
  add("Whole life", comparison.lifetime);
  add("Running time", comparison.running);
  table.print();
}

void print_compared_kinds(const Comparison& comparison) {
  Table table({"kind<", "base count", "new count", "base total", "new total", "change<", "of the median<",
               "of p99<", "<"});
  for (const KindComparison& kind : comparison.kinds) {
    table.add({kind_text(kind.name, kind.type), mean_count_text(kind.count.before),
               mean_count_text(kind.count.after), time_if_known(kind.total.before),
               time_if_known(kind.total.after), change_text(kind.total), change_text(kind.median),
               change_text(kind.p99), note_on(kind)});
  }
  table.print();
}

void print_compared_regions(const Comparison& comparison) {
  Table table({"region<", "base calls", "new calls", "base exclusive", "new exclusive", "change<",
               "of the inclusive<"});
  for (const RegionComparison& region : comparison.regions) {
    table.add({region_text(region.name, region.place), mean_count_text(region.calls.before),
               mean_count_text(region.calls.after), time_if_known(region.exclusive.before),
               time_if_known(region.exclusive.after), change_text(region.exclusive),
               change_text(region.inclusive)});
  }
  table.print();
}

std::string slowdown_text(const Comparison& comparison, const Slowdown& slowdown) {
  constexpr std::array figures{"the run time", "the whole life", "the running time",
                               "the total",    "the median",     "the p99"};
  const KindComparison* kind = slowdown.kind ? &comparison.kinds[*slowdown.kind] : nullptr;
  std::string text = figures.at(slowdown.figure);
  if (kind != nullptr) text += " of " + kind_text(kind->name, kind->type);
  text += fmt::format(" {}, from {} to {}", change_text(slowdown.change),
                      time_if_known(slowdown.change.before), time_if_known(slowdown.change.after));
  if (kind != nullptr && kind->source) text += ", launched at " + one_line(*kind->source);
  if (slowdown.figure != Slowdown::RUNNING) return text;
  for (const KindComparison& each : comparison.kinds) {
    if (each.is_new && each.is_major)
      text += fmt::format("; {} is new, with {}", kind_text(each.name, each.type),
                          time_if_known(each.total.after));
  }
  return text;
}

void print_verdict(const Diff& diff, double percent) {
  const auto list = [&](const std::string& heading, const std::vector<Slowdown>& slowdowns) {
    if (!slowdowns.empty()) fmt::print("\n{}:\n", heading);
    for (const Slowdown& slowdown : slowdowns) fmt::print("  {}\n", slowdown_text(diff.comparison, slowdown));
  };
  list(fmt::format("Slower by more than {:g}%", percent), diff.slowdowns);
  list(fmt::format("Over {:g}%, but noise could explain it; more runs would tell", percent), diff.doubts);
  if (diff.exit_code == 0) fmt::print("\nThe runs show no slowdown of more than {:g}%.\n", percent);
}

}  // namespace

void print_diff(const Diff& diff) {
  const Comparison& comparison = diff.comparison;
  print_side("Base", comparison.before, diff.options.before);
  print_side("New", comparison.after, diff.options.after);
  if (comparison.elapsed.interval) fmt::print("In brackets are 95% confidence intervals.\n");
  print_whole_runs(comparison);
  print_compared_kinds(comparison);
  print_compared_regions(comparison);
  if (diff.options.fail_over) print_verdict(diff, *diff.options.fail_over);
  if (!comparison.is_noise_judged) {
    fmt::print("\nNoise cannot be judged from fewer than {} runs. Give five to --base and five to --new.\n",
               Comparison::runs_to_judge_noise);
  }
}

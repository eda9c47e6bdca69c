#include <debrief/analysis/comparison.h>

#include "helpers.h"

namespace debrief::analysis {

namespace {

std::optional<double> percent_change(std::optional<TotalDuration> before,
                                     std::optional<TotalDuration> after) {
  if (!before || !after || before->count() == 0) return std::nullopt;
  return 100 * (*after - *before).count() / before->count();
}

bool is_major_kind(const std::optional<KindFigures>& kind, const Summary& run) {
  return kind && kind->time.running.count() != 0 && 100 * kind->time.running >= run.time.running;
}

/// What the kind adds to the run, or takes off.
TotalDuration difference_of_totals(const KindComparison& kind) {
  const auto total = [](const std::optional<KindFigures>& own) { return own ? own->total : TotalDuration(); };
  return std::chrono::abs(total(kind.after) - total(kind.before));
}

}  // namespace

Comparison compare(const Summary& before, const Summary& after) {
  std::map<std::pair<std::string, std::string>, KindComparison> by_name;
  const auto row_for = [&](const KindFigures& kind) -> KindComparison& {
    return by_name.try_emplace({kind.name, text_of(kind.type)}, KindComparison{kind.name, kind.type})
        .first->second;
  };
  for (const KindFigures& kind : before.kinds) row_for(kind).before = kind;
  for (const KindFigures& kind : after.kinds) row_for(kind).after = kind;

  Comparison comparison{
      .elapsed_change = percent_change(before.elapsed, after.elapsed),
      .later_run_failed = after.failed > before.failed || (after.kinds.empty() && !before.kinds.empty()),
      .are_complete = before.is_complete && after.is_complete};
  for (auto& [key, kind] : by_name) {
    if (kind.before && kind.after) {
      kind.median_change = percent_change(kind.before->median, kind.after->median);
      kind.total_change = percent_change(kind.before->total, kind.after->total);
    }
    kind.is_major = is_major_kind(kind.before, before) || is_major_kind(kind.after, after);
    comparison.kinds.push_back(std::move(kind));
  }
  std::ranges::stable_sort(comparison.kinds, std::greater(), difference_of_totals);
  return comparison;
}

std::vector<Slowdown> Comparison::slowdowns_over(double percent) const {
  std::vector<Slowdown> slowdowns;
  if (elapsed_change > percent) slowdowns.push_back({std::nullopt, *elapsed_change});
  for (Index row = 0; row < kinds.size(); ++row) {
    if (kinds[row].is_major && kinds[row].median_change > percent)
      slowdowns.push_back({row, *kinds[row].median_change});
  }
  return slowdowns;
}

}  // namespace debrief::analysis

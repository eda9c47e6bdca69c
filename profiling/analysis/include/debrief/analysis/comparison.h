/// @file
/// Two runs side by side, kind by kind.
///
///     const Comparison comparison = compare(summarize(*before), summarize(*after));
///     for (const Slowdown& slowdown : comparison.slowdowns_over(10)) use(slowdown.percent);
#pragma once

#include <debrief/analysis/summary.h>

#pragma GCC visibility push(default)

namespace debrief::analysis {

/// A change is in percent of the earlier figure. It is absent if either figure is, or the earlier is zero.
struct KindComparison {
  std::string name;
  OperationKind type = OperationKind::TASK;
  std::optional<KindFigures> before{};  ///< Absent if only the other run has the kind.
  std::optional<KindFigures> after{};
  std::optional<double> median_change{};
  std::optional<double> total_change{};
  /// It has at least 1% of the running time of either run. The changes of a smaller kind are mostly noise.
  bool is_major = false;
};

struct Slowdown {
  std::optional<Index>
      kind{};  ///< The row of `Comparison::kinds` whose median grew. Absent for the run time.
  double percent = 0;
};

struct Comparison {
  /// The run time, and then the medians of the major kinds, where they grew by more than `percent`.
  std::vector<Slowdown> slowdowns_over(double percent) const;

  std::optional<double> elapsed_change{};  ///< In percent. Absent if the earlier run took no time.
  std::vector<KindComparison> kinds{};     ///< By how much their totals differ, most first.
  /// The later run has more failures than the earlier, or has lost all its operations. It may be fast only
  /// because it did less.
  bool later_run_failed = false;
  bool are_complete = true;  ///< Both recordings are. One that was cut short would pass for a fast run.
};

Comparison compare(const Summary& before, const Summary& after);

}  // namespace debrief::analysis

#pragma GCC visibility pop

/// @file
/// Earlier and later runs of a program side by side. docs/comparing.md has the method.
///
///     const Comparison comparison = compare(summaries_before, summaries_after);
///     for (const Slowdown& slowdown : comparison.slowdowns_over(10)) use(slowdown.change.percent);
#pragma once

#include <debrief/analysis/summary.h>

#include <span>

#pragma GCC visibility push(default)

namespace debrief::analysis {

/// What became of one time.
struct Change {
  struct Interval {
    double low = 0;
    double high = 0;
  };
  enum Verdict : std::uint8_t {
    NOT_JUDGED,  ///< It is only shown: it is too small to matter, say, or one side lacks it.
    UNPROVEN,    ///< The runs do not show that it grew.
    GREW,
  };

  /// The typical time of each side, without outliers. Absent if no run of the side has it.
  std::optional<TotalDuration> before{};
  std::optional<TotalDuration> after{};
  std::optional<double> percent{};  ///< Of `before`. Absent if either time is, or `before` is zero.
  /// For `percent`, with 95% confidence. Absent with one run on each side.
  std::optional<Interval> interval{};
  /// The runs that were left out for being far slower than the rest of their side.
  std::size_t outliers = 0;
  Verdict verdict = NOT_JUDGED;
};

/// A mean over the runs of each side. It is absent if no run of the side has the kind or region.
struct MeanCounts {
  std::optional<double> before{};
  std::optional<double> after{};
};

/// The counts and totals of a sampled recording are scaled up to the whole run.
struct KindComparison {
  std::string name;
  OperationKind type = OperationKind::TASK;
  std::optional<std::string> source{};  ///< From the later runs, if they have one.
  MeanCounts count{};
  MeanCounts failed{};
  Change total{};  ///< These three are of running time.
  Change median{};
  Change p99{};
  bool is_major = false;  ///< It has at least 1% of the running time of either side. No other is judged.
  bool is_new = false;    ///< No earlier run has it, though each would have recorded it.
};

/// Regions are never judged, since their time is part of other figures.
struct RegionComparison {
  std::string name;
  RegionPlace place = RegionPlace::THREAD;
  MeanCounts calls{};
  Change inclusive{};
  Change exclusive{};
};

struct Slowdown {
  enum Figure : std::uint8_t { ELAPSED, LIFETIME, RUNNING, TOTAL, MEDIAN, P99 };

  Figure figure = ELAPSED;
  std::optional<Index> kind{};  ///< For the last three figures, a row of `Comparison::kinds`.
  Change change{};
};

/// Which runs of one side were compared. Each is given by its place in the side.
struct ComparedRuns {
  std::vector<std::size_t> used{};
  std::vector<std::size_t> repeated{};    ///< They are the same recording as an earlier one.
  std::vector<std::size_t> incomplete{};  ///< Left out, which they are only if the side has a complete run.
};

struct Comparison {
  /// With fewer runs on both sides together, noise cannot be judged.
  static constexpr std::size_t runs_to_judge_noise = 6;

  /// The figures that grew, and by more than `percent`. Those of the whole run come first.
  std::vector<Slowdown> slowdowns_over(double percent) const;
  /// The judged figures that are more than `percent` higher, but perhaps only by chance.
  std::vector<Slowdown> doubts_over(double percent) const;

  ComparedRuns before{};
  ComparedRuns after{};
  /// If not, a figure counts as grown when it is higher in each later run than in each earlier one.
  bool is_noise_judged = false;
  Change elapsed{};
  Change lifetime{};
  Change running{};                         ///< Of all kinds together. A new kind is judged through this.
  std::vector<KindComparison> kinds{};      ///< By how much their totals differ, most first.
  std::vector<RegionComparison> regions{};  ///< The same, by their exclusive times.
  /// A later run has more failures than any earlier one, or has lost all its operations. It may be fast only
  /// because it did less.
  bool later_run_failed = false;
  bool are_complete = true;  ///< All recordings are. One that was cut short would pass for a fast run.
  /// All recorded the same share of their operations, and so paid the same for it.
  bool sample_alike = true;
};

/// Throws `std::invalid_argument` if a side has no run.
Comparison compare(std::span<const Summary> before, std::span<const Summary> after);
inline Comparison compare(const Summary& before, const Summary& after) {
  return compare(std::span(&before, 1), std::span(&after, 1));
}

}  // namespace debrief::analysis

#pragma GCC visibility pop

// The statistics that tell a change from the noise between runs.
#pragma once

#include <debrief/analysis/comparison.h>

#include <array>

namespace debrief::analysis {

/// One figure in each of the earlier runs, and in each of the later ones.
using Readings = std::array<std::vector<double>, 2>;

/// The logarithms of `times`, which must all be positive.
Readings logarithms_of(Readings times);
bool are_positive(const Readings& times);

/// The difference between the means of the sides. Neither side may be empty.
struct Shift {
  static Shift of(const Readings& readings);
  /// Leaves out a minority of each side, if it is far above the rest.
  static Shift without_outliers(Readings readings);

  double size() const { return means[1] - means[0]; }
  /// The chance that noise alone gives a shift this far upwards, by Student's test.
  double chance() const;

  std::array<double, 2> means{};
  double deviation = 0;  ///< The standard deviation of one reading, pooled over the sides.
  double error = 0;      ///< The standard error of `size`.
  std::size_t freedom = 0;
  std::size_t outliers = 0;
};

/// Estimates changes. It keeps the quantiles that it has needed, since they are slow to compute.
class ChangeEstimator {
 public:
  struct Estimate {
    Change change{};  ///< Without a verdict.
    Shift shift{};
  };

  /// The times are in nanoseconds. A side may be empty.
  Estimate estimate(const Readings& times);

 private:
  double half_width(const Shift& shift);

  std::map<std::size_t, double> quantiles_;
};

/// Tells from the totals of several kinds how slow the machine was in each run.
class Pace {
 public:
  /// The totals must be positive, and there must be one for each run.
  void add(Index kind, const Readings& totals);
  /// The logarithm of each run's slowness: the median over the kinds other than `kind`, if there are any.
  std::optional<Readings> without(Index kind) const;

 private:
  /// For each kind, the logarithms of its totals less their mean.
  std::vector<std::pair<Index, Readings>> kinds_;
};

}  // namespace debrief::analysis

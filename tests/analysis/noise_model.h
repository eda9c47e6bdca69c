// Made-up runs of a program on a noisy machine. docs/comparing.md describes the model.
#pragma once

#include <debrief/analysis/comparison.h>

#include <cmath>
#include <numbers>
#include <random>

/// The deviations are those of the logarithms of factors.
struct NoiseLevel {
  const char* name;
  double run;   ///< Of the factor that a whole run shares.
  double kind;  ///< Of each kind's own factor.
  double tail;  ///< Of the further factor of each kind's 99th percentile.
  /// The share of the runs that are 20% to 100% slower as a whole. A fifth as often, one kind of a run is.
  double outliers;
};

enum class Planted : std::uint8_t {
  NOTHING,
  EVERYTHING,
  ONE_KIND,
  MORE_OPERATIONS,
  SET_UP,
  NEW_KIND,
  TAIL,
  OTHERS_FASTER
};

class NoiseModel {
 public:
  static constexpr double threshold = 10;

  explicit NoiseModel(const NoiseLevel& level) : level_(level) {}

  /// In how many of `trials` comparisons of five runs with five there is a slowdown over `percent`. What is
  /// planted is 20%.
  int alarms(Planted planted, int trials, double percent = threshold) {
    std::vector<debrief::analysis::Summary> before(5);
    std::vector<debrief::analysis::Summary> after(5);
    int count = 0;
    for (int trial = 0; trial < trials; ++trial) {
      const std::size_t victim = random_() % major_kinds;
      for (auto& run : before) fill(run, Planted::NOTHING, victim);
      for (auto& run : after) fill(run, planted, victim);
      if (!compare(before, after).slowdowns_over(percent).empty()) ++count;
    }
    return count;
  }

 private:
  static constexpr std::size_t kinds = 20;
  static constexpr std::size_t major_kinds = 12;
  static constexpr double slower = 1 + 2 * threshold / 100;

  // The standard library's distributions differ between its makers.
  double uniform() { return (static_cast<double>(random_() >> 11U) + 0.5) / 0x1p53; }
  double factor(double deviation) {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return std::exp(deviation * radius * std::cos(2 * std::numbers::pi * uniform()));
  }
  double outlier(double share) { return uniform() < share ? 1.2 + 0.8 * uniform() : 1; }
  static debrief::Duration whole(double time) { return debrief::Duration(std::llround(time)); }

  /// Returns its total.
  double fill_kind(debrief::analysis::KindFigures& kind, double each, Planted planted) {
    each *= factor(level_.kind) * outlier(level_.outliers / 5) * (planted == Planted::ONE_KIND ? slower : 1);
    kind.count = planted == Planted::MORE_OPERATIONS ? 1200 : 1000;
    kind.running_median = whole(each * factor(level_.kind / 2));
    kind.running_p99 = whole(2 * each * factor(level_.tail) * (planted == Planted::TAIL ? slower : 1));
    kind.time.running = whole(each * static_cast<double>(kind.count));
    return kind.time.running.count();
  }

  void fill(debrief::analysis::Summary& run, Planted planted, std::size_t victim) {
    const double pace =
        factor(level_.run) * outlier(level_.outliers) * (planted == Planted::EVERYTHING ? slower : 1);
    std::vector<debrief::analysis::KindFigures> rows(kinds + (planted == Planted::NEW_KIND ? 1 : 0));
    double running = 0;
    for (std::size_t row = 0; row < rows.size(); ++row) {
      rows[row].name = static_cast<char>('A' + row);
      if (row == kinds) {
        running += fill_kind(rows[row], (slower - 1) * running / 1000, Planted::NOTHING);
        continue;
      }
      // The small kinds are far noisier.
      double each = row < major_kinds ? 1e6 / static_cast<double>(row + 1) : 2e3 * factor(0.3);
      if (planted == Planted::OTHERS_FASTER && row != victim) each /= slower;
      running += fill_kind(rows[row], each * pace, row == victim ? planted : Planted::NOTHING);
    }
    run.kinds = {};
    std::ranges::copy(rows, std::back_inserter(run.kinds));
    const double elapsed = running / 4 * factor(level_.kind);
    run.elapsed = whole(elapsed);
    run.lifetime =
        whole(elapsed * (1 + 0.05 * factor(level_.tail)) * (planted == Planted::SET_UP ? slower : 1));
  }

  NoiseLevel level_;
  std::mt19937_64 random_{1};
};

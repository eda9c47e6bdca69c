// The duration of one kind of operation as a function of its size.
//
// Both are taken as logarithms, x and y, so that a power law is a line and noise is relative. The sizes are
// cut into *cells* of half an octave, each of which keeps its latest samples and has one *knot*. The curve
// joins the knots. They are fitted by medians, which outliers do not move.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <vector>

namespace debrief::detail {

/// Any thread may call `estimate` at any time. The other members need a lock, and throw `std::bad_alloc`.
class CostCurve {
 public:
  struct Sample {
    double x;
    double y;
  };
  struct Estimate {
    double y;
    double uncertainty;  ///< A standard deviation.
  };
  /// Like an `Estimate`, but there is one from the first sample on.
  struct Guess {
    double y;
    double noise;  ///< Of single operations about the curve.
    double doubt;  ///< Of the curve, for being far from the samples.
  };

  /// Sizes are clamped to between 2^-16 and 2^64.
  static double x_of(double size);
  static int cell_of(double x);

  /// Wait-free. Nothing if it does not know.
  std::optional<Estimate> estimate(double x) const;

  void add(Sample sample);
  /// Adds samples of an earlier time, and looks for no drift among them.
  void restore(const std::vector<Sample>& samples, double noise);
  /// Those that it keeps, and the number of all.
  std::vector<Sample> samples() const;
  std::uint64_t count() const { return count_; }
  /// How far samples have lately been from the curve.
  double noise() const { return noise_; }

  std::optional<Guess> guess(double x) const;
  /// The samples in the cell of `x`, and in those beside it.
  std::size_t samples_near(double x) const;
  /// These two need a sample.
  double largest_x() const { return cells_.rbegin()->second.x; }
  double slope_at_large_sizes() const { return ends_[1].slope; }

 private:
  static constexpr int cell_count = 160;
  static constexpr std::size_t samples_in_cell = 7;

  struct Stored : Sample {
    std::uint64_t serial;
  };
  struct Cell {
    std::vector<Stored> samples;  // Oldest first.
    // The knot.
    double x = 0;
    double y = 0;
    double slope = 1;
    double noise = 0;
    // The samples that lay far off the curve, since the last that did not.
    std::vector<Stored> doubted{};
    std::uint64_t last_agreeing = 0;
  };
  using Cells = std::map<int, Cell>;
  /// How the curve goes on past its first or its last knot.
  struct End {
    double slope = 1;
    double doubt = 1;  // Of the slope.
  };
  /// A recent sample, and how far it lay above the curve. One that lay far off is held back from its cell for
  /// a while, so that an outlier, or the start of a drift, does not bend the curve.
  struct Residual {
    Stored sample;
    double height;
    bool is_held_back;
  };
  /// What readers see of a cell: a knot in one word. Each cell has one, on the curve.
  struct alignas(8) Knot {
    float y = 0;
    std::uint16_t offset = 0;       // Within the cell, in 65,536ths.
    std::uint16_t uncertainty = 0;  // In thousandths. Zero if the curve is not known here.
  };

  /// Returns whether the curve needs a whole new fit.
  bool store(const Stored& sample);
  /// For a sample that was held back, and was no part of a drift. It returns the same.
  bool doubt(const Residual& residual);
  /// Returns whether the recent samples agree that the whole curve has moved. If so, it has moved the older
  /// ones.
  bool follow_drift();
  void fit_all();
  void fit_knot(Cells::iterator cell);
  static void fit_to_own_samples(Cell& cell);
  template <class Iterator>
  End fit_end(const Iterator& outermost, const Iterator& past_innermost) const;
  /// Call it when `errors_` has changed.
  void fit_noise();
  void publish();

  Cells cells_;
  std::array<End, 2> ends_{};
  std::deque<Residual> residuals_;
  std::deque<double> errors_;  // The sizes of more residuals than those.
  double noise_ = 0.25;        // This is assumed until there are a few errors.
  std::uint64_t count_ = 0;
  std::uint64_t fitted_at_ = 0;  // The count at the last whole fit.
  bool is_stale_ = false;
  std::array<std::atomic<Knot>, cell_count> published_{};
};

}  // namespace debrief::detail

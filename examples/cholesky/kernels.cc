#include "kernels.h"

#include <algorithm>
#include <cmath>
#include <numeric>

using namespace debrief;

namespace {

struct Matrix : AffineAccessor<double> {
  explicit Matrix(RegionInstance instance) : AffineAccessor(instance, value_field) {}

  Coordinate first_column() const { return bounds().lo.y; }
  Coordinate last_column() const { return bounds().hi.y; }
  /// The part of column `y` that is in this instance, from row `top` down.
  std::span<double> column(Coordinate y, Coordinate top) const {
    top = std::max(top, bounds().lo.x);
    return {&(*this)[{top, y}], static_cast<std::size_t>(bounds().hi.x - top + 1)};
  }
};

/// `target -= factor * source`. Returns the number of floating-point operations.
std::size_t subtract_multiple(std::span<double> target, double factor, std::span<const double> source) {
  for (std::size_t i = 0; i < target.size(); ++i) target[i] -= factor * source[i];
  return 2 * target.size();
}

/// Subtracts from column `y` of `tile` the contributions of the columns to its left, and returns the number
/// of floating-point operations. `diagonal` may be `tile` itself.
std::size_t eliminate(const Matrix& diagonal, const Matrix& tile, Coordinate y) {
  std::size_t flops = 0;
  for (Coordinate k = tile.first_column(); k < y; ++k)
    flops += subtract_multiple(tile.column(y, y), diagonal[{y, k}], tile.column(k, y));
  return flops;
}

std::size_t divide(std::span<double> values, double divisor) {
  for (double& value : values) value /= divisor;
  return values.size();
}

void count_flops(std::size_t flops) { this_task::add_number("flops", static_cast<double>(flops)); }

double sum_of_squares(std::span<const double> values) {
  return std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
}

}  // namespace

void potrf(RegionInstance diagonal) {
  const Matrix a(diagonal);
  std::size_t flops = 0;
  for (Coordinate y = a.first_column(); y <= a.last_column(); ++y) {
    flops += eliminate(a, a, y);
    if (!(a[{y, y}] > 0)) this_task::report_fault(1, "the matrix is not positive definite");
    flops += divide(a.column(y, y), std::sqrt(a[{y, y}]));
  }
  count_flops(flops);
}

void trsm(RegionInstance diagonal, RegionInstance tile) {
  const Matrix l(diagonal);
  const Matrix a(tile);
  std::size_t flops = 0;
  for (Coordinate y = a.first_column(); y <= a.last_column(); ++y) {
    flops += eliminate(l, a, y);
    flops += divide(a.column(y, y), l[{y, y}]);
  }
  count_flops(flops);
}

void gemm(RegionInstance left, RegionInstance right, RegionInstance tile) {
  const Matrix a(left);
  const Matrix b(right);
  const Matrix c(tile);
  std::size_t flops = 0;
  for (Coordinate y = c.first_column(); y <= c.last_column(); ++y) {
    for (Coordinate k = a.first_column(); k <= a.last_column(); ++k)
      flops += subtract_multiple(c.column(y, y), b[{y, k}], a.column(k, y));
  }
  count_flops(flops);
}

void generate(RegionInstance matrix) {
  const Matrix a(matrix);
  const Coordinate last = a.last_column();
  for (Coordinate y = 0; y <= last; ++y) {
    for (Coordinate x = 0; x <= last; ++x)  // A dominant diagonal makes it positive definite.
      a[{x, y}] = x == y ? static_cast<double>(last + 2) : std::cos(static_cast<double>(x * y));
  }
}

double residual(RegionInstance matrix, RegionInstance factor) {
  const Matrix a(matrix);
  const Matrix l(factor);
  double error = 0;
  double whole = 0;
  for (Coordinate y = 0; y <= a.last_column(); ++y) {
    std::vector<double> rest(a.column(y, y).begin(), a.column(y, y).end());
    whole += sum_of_squares(rest);
    for (Coordinate k = 0; k <= y; ++k) subtract_multiple(rest, l[{y, k}], l.column(k, y));
    error += sum_of_squares(rest);
  }
  return std::sqrt(error / whole);
}

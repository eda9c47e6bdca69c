// A tiled Cholesky factorization with OpenMP tasks. It knows nothing of the profiler: `debrief run` records
// it as it is. usage: debrief-openmp [TILES [TILE_SIDE]]
#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <string_view>
#include <vector>

namespace {

/// A square block of the matrix, by rows.
class Tile {
 public:
  explicit Tile(int side)
      : side_(side), values_(static_cast<std::size_t>(side) * static_cast<std::size_t>(side)) {}

  int side() const { return side_; }
  double* operator[](int row) { return values_.data() + static_cast<std::ptrdiff_t>(row) * side_; }
  const double* operator[](int row) const {
    return values_.data() + static_cast<std::ptrdiff_t>(row) * side_;
  }

 private:
  int side_;
  std::vector<double> values_;
};

/// The lower triangle of tiles: row i has i + 1 of them.
using Matrix = std::vector<std::vector<Tile>>;

double dot(const double* one, const double* other, int length) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int i = 0; i < length; ++i) sum += one[i] * other[i];
  return sum;
}

// Each of these three makes a task, which a report names after the function.

void factorize(Tile* diagonal) {
#pragma omp task depend(inout : diagonal[0])
  for (int i = 0; i < diagonal->side(); ++i) {
    double* const row = (*diagonal)[i];
    for (int j = 0; j < i; ++j) row[j] = (row[j] - dot(row, (*diagonal)[j], j)) / (*diagonal)[j][j];
    row[i] = std::sqrt(row[i] - dot(row, row, i));
    std::fill(row + i + 1, row + diagonal->side(), 0.0);
  }
}

void solve(const Tile* diagonal, Tile* below) {
#pragma omp task depend(in : diagonal[0]) depend(inout : below[0])
  for (int i = 0; i < below->side(); ++i) {
    double* const row = (*below)[i];
    for (int j = 0; j < below->side(); ++j)
      row[j] = (row[j] - dot(row, (*diagonal)[j], j)) / (*diagonal)[j][j];
  }
}

void update(const Tile* left, const Tile* right, Tile* target) {
#pragma omp task depend(in : left[0], right[0]) depend(inout : target[0])
  for (int i = 0; i < target->side(); ++i) {
    for (int j = 0; j < target->side(); ++j) (*target)[i][j] -= dot((*left)[i], (*right)[j], target->side());
  }
}

void cholesky(Matrix& matrix) {
#pragma omp parallel
#pragma omp single
  for (std::size_t k = 0; k < matrix.size(); ++k) {
    factorize(&matrix[k][k]);
    for (std::size_t i = k + 1; i < matrix.size(); ++i) solve(&matrix[k][k], &matrix[i][k]);
    for (std::size_t i = k + 1; i < matrix.size(); ++i) {
      for (std::size_t j = k + 1; j <= i; ++j) update(&matrix[i][k], &matrix[j][k], &matrix[i][j]);
    }
  }
}

/// The diagonal dominates, so the matrix is positive definite.
double entry(int row, int column) { return row == column ? 30 : 1.0 / (1 + std::abs(row - column)); }

Matrix make_matrix(int tiles, int side) {
  Matrix matrix(static_cast<std::size_t>(tiles));
#pragma omp parallel for schedule(dynamic)
  for (int i = tiles - 1; i >= 0; --i) {
    for (int j = 0; j <= i; ++j) {
      Tile& tile = matrix[static_cast<std::size_t>(i)].emplace_back(side);
      for (int at = 0; at < side * side; ++at)
        tile[at / side][at % side] = entry(i * side + at / side, j * side + at % side);
    }
  }
  return matrix;
}

/// Of the last row of the factor times its transpose, which every task has had a part in.
double largest_error(const Matrix& factor, int side) {
  const int size = static_cast<int>(factor.size()) * side;
  double largest = 0;
  for (int column = 0; column < size; ++column) {
    const std::vector<Tile>& tiles = factor[static_cast<std::size_t>(column / side)];
    double product = 0;
    for (std::size_t k = 0; k < tiles.size(); ++k)
      product += dot(factor.back()[k][side - 1], tiles[k][column % side], side);
    const double error = std::abs(product - entry(size - 1, column));
    if (error > largest || std::isnan(error)) largest = error;
  }
  return largest;
}

/// Zero unless it is a number from 1 to `most`.
int count_in(std::string_view text, int most) {
  int count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  return end == text.end() && count >= 1 && count <= most ? count : 0;
}

}  // namespace

int main(int argc, char** argv) {
  const int tiles = argc > 1 ? count_in(argv[1], 128) : 24;
  const int side = argc > 2 ? count_in(argv[2], 256) : 96;
  if (argc > 3 || tiles == 0 || side == 0) {
    static_cast<void>(std::fputs(
        "usage: debrief-openmp [TILES [TILE_SIDE]], with 1 to 128 tiles of side 1 to 256\n", stderr));
    return 2;
  }
  Matrix matrix = make_matrix(tiles, side);
  cholesky(matrix);
  const bool is_right = largest_error(matrix, side) < 1e-9;
  std::printf("The factor of a matrix with %d rows is %s.\n", tiles * side, is_right ? "right" : "WRONG");
  return is_right ? 0 : 1;
}

#include "learning/cost_curve.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <utility>

namespace debrief::detail {
namespace {

constexpr double cell_width = std::numbers::ln2 / 2;
constexpr double lowest_x = -32 * cell_width;
/// Turns a median distance into the standard deviation of a normal distribution.
constexpr double deviations_in_median = 1.4826;

double median_of(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return values.size() % 2 == 1 ? *middle : (*middle + *std::max_element(values.begin(), middle)) / 2;
}

template <class Items, class Value>
double median_of(const Items& items, Value value) {
  std::vector<double> values;
  values.reserve(items.size());
  for (const auto& item : items) values.push_back(value(item));
  return median_of(std::move(values));
}

/// Siegel's repeated median, which bears almost half of the points being wrong. Nothing if they all have
/// about one size.
std::optional<double> slope_through(const std::vector<CostCurve::Sample>& points) {
  constexpr double least_distance = 0.1;
  std::vector<double> medians;
  for (const CostCurve::Sample one : points) {
    std::vector<double> slopes;
    for (const CostCurve::Sample other : points) {
      if (std::abs(other.x - one.x) >= least_distance)
        slopes.push_back((other.y - one.y) / (other.x - one.x));
    }
    if (!slopes.empty()) medians.push_back(median_of(std::move(slopes)));
  }
  return medians.empty() ? std::nullopt : std::optional(median_of(std::move(medians)));
}

}  // namespace

double CostCurve::x_of(double size) {
  return std::clamp(std::log(size), lowest_x, lowest_x + (cell_count - 0.001) * cell_width);
}

int CostCurve::cell_of(double x) {
  return std::clamp(static_cast<int>((x - lowest_x) * (1 / cell_width)), 0, cell_count - 1);
}

// The two knots may be of different fits, which does no harm: each is a point of a recent curve.
std::optional<CostCurve::Estimate> CostCurve::estimate(double x) const {
  const auto knot_of = [this](int cell) {
    return published_[static_cast<std::size_t>(cell)].load(std::memory_order_relaxed);
  };
  const auto x_of_knot = [](int cell, Knot knot) {
    return lowest_x + (cell + knot.offset / 65536.0) * cell_width;
  };
  const int cell = cell_of(x);
  const Knot own = knot_of(cell);
  if (own.uncertainty == 0) return std::nullopt;
  const double past = x - x_of_knot(cell, own);
  const int beside = std::clamp(cell + (past < 0 ? -1 : 1), 0, cell_count - 1);
  const Knot other = knot_of(beside);
  if (other.uncertainty == 0 || beside == cell)
    return Estimate{own.y, own.uncertainty / 1000.0 + std::abs(past)};
  const double share = past / (x_of_knot(beside, other) - x_of_knot(cell, own));
  return Estimate{own.y + share * (other.y - own.y),
                  (own.uncertainty + share * (other.uncertainty - own.uncertainty)) / 1000};
}

void CostCurve::fit_noise() {
  constexpr double least = 0.01;
  if (errors_.size() >= 4)
    noise_ = std::max(deviations_in_median * median_of(errors_, std::identity()), least);
}

std::optional<CostCurve::Guess> CostCurve::guess(double x) const {
  constexpr double doubt_between_knots = 0.08;  // For each unit of x to the nearer one.
  if (cells_.empty()) return std::nullopt;
  auto above = cells_.lower_bound(cell_of(x));
  if (above != cells_.end() && above->second.x < x) ++above;
  if (above == cells_.begin() || above == cells_.end()) {
    const bool is_past = above == cells_.end();
    const Cell& knot = is_past ? cells_.rbegin()->second : above->second;
    const End& end = ends_[is_past ? 1 : 0];
    return Guess{knot.y + end.slope * (x - knot.x), std::max(knot.noise, noise_),
                 end.doubt * std::abs(x - knot.x)};
  }
  const Cell& left = std::prev(above)->second;
  const Cell& right = above->second;
  const double share = (x - left.x) / (right.x - left.x);
  return Guess{std::lerp(left.y, right.y, share), std::max(std::lerp(left.noise, right.noise, share), noise_),
               doubt_between_knots * std::min(x - left.x, right.x - x)};
}

std::size_t CostCurve::samples_near(double x) const {
  std::size_t count = 0;
  for (auto cell = cells_.lower_bound(cell_of(x) - 1); cell != cells_.end() && cell->first <= cell_of(x) + 1;
       ++cell)
    count += cell->second.samples.size();
  for (const Residual& each : residuals_)
    count += each.is_held_back && std::abs(cell_of(each.sample.x) - cell_of(x)) <= 1 ? 1 : 0;
  return count;
}

void CostCurve::add(Sample sample) {
  constexpr std::size_t residuals_kept = 11;
  constexpr std::size_t errors_kept = 31;
  constexpr double most_doubt_for_a_residual = 0.1;
  const Stored stored{sample, count_++};
  const std::optional<Guess> expected = guess(sample.x);
  const std::size_t cells_before = cells_.size();
  bool needs_fit = false;
  bool is_held_back = false;
  if (expected && expected->doubt <= most_doubt_for_a_residual) {
    const double height = sample.y - expected->y;
    // Where there are few samples, it may be the curve that is wrong.
    is_held_back = std::abs(height) > std::max(0.15, 3 * expected->noise) && count_ > residuals_kept &&
                   samples_near(sample.x) >= 2;
    residuals_.push_back({stored, height, is_held_back});
    errors_.push_back(std::abs(height));
    if (errors_.size() > errors_kept) errors_.pop_front();
    fit_noise();
  }
  if (!is_held_back) {
    needs_fit = store(stored);
    cells_.at(cell_of(sample.x)).last_agreeing = stored.serial;
  }
  if (residuals_.size() > residuals_kept) {
    if (residuals_.front().is_held_back) needs_fit |= doubt(residuals_.front());
    residuals_.pop_front();
  }
  if (residuals_.size() == residuals_kept) needs_fit |= follow_drift();
  // A whole fit is dear, so once there are many samples, a knot makes do with those of its own cell for a
  // while.
  is_stale_ = is_stale_ || needs_fit;
  if (is_stale_ &&
      (cells_.size() != cells_before || count_ - fitted_at_ > std::min<std::uint64_t>(count_ / 64, 512)))
    fit_all();
  if (needs_fit || count_ < 64 || count_ % 16 == 0) publish();
}

bool CostCurve::store(const Stored& sample) {
  std::vector<Stored> room;
  if (!cells_.contains(cell_of(sample.x)))
    room.reserve(samples_in_cell);  // First, so that no cell is left empty.
  Cell& cell = cells_.try_emplace(cell_of(sample.x), Cell{std::move(room), sample.x, sample.y}).first->second;
  const bool was_full = cell.samples.size() == samples_in_cell;
  if (was_full) cell.samples.erase(cell.samples.begin());
  cell.samples.push_back(sample);
  if (cell.samples.size() >= 3) fit_to_own_samples(cell);
  return !was_full || sample.serial % 1024 == 0;
}

// Outliers are slow, so a cell believes fewer fast samples in a row than slow ones.
bool CostCurve::doubt(const Residual& residual) {
  const auto found = cells_.find(cell_of(residual.sample.x));
  if (found == cells_.end()) return store(residual.sample);
  Cell& cell = found->second;
  cell.doubted.push_back(residual.sample);
  std::erase_if(cell.doubted, [&](const Stored& each) { return each.serial < cell.last_agreeing; });
  if (cell.doubted.size() < (residual.height < 0 ? 2 : 5)) return false;
  cell.samples = std::exchange(cell.doubted, {});
  fit_to_own_samples(cell);
  return true;
}

bool CostCurve::follow_drift() {
  static constexpr double least_drift = 0.04;
  const double drift = median_of(residuals_, [](const Residual& each) { return each.height; });
  const auto agrees = [drift](const Residual& each) {
    return each.height * drift > 0 && std::abs(each.height) > std::max(least_drift, std::abs(drift) / 2);
  };
  if (std::ranges::count_if(residuals_, agrees) + 2 < std::ssize(residuals_)) return false;
  const std::uint64_t first = std::ranges::find_if(residuals_, agrees)->sample.serial;
  for (auto& [number, cell] : cells_) {
    cell.doubted.clear();
    cell.y += drift;
    for (Stored& sample : cell.samples) sample.y += sample.serial < first ? drift : 0;
  }
  for (const Residual& each : std::exchange(residuals_, {})) {
    if (each.is_held_back && each.sample.serial >= first) store(each.sample);
    if (!agrees(each)) continue;
    // The drift is no part of the noise.
    if (const auto error = std::ranges::find(errors_, std::abs(each.height)); error != errors_.end())
      *error = std::abs(each.height - drift);
  }
  fit_noise();
  return true;
}

void CostCurve::fit_to_own_samples(Cell& cell) {
  cell.x = median_of(cell.samples, [](const Sample& each) { return each.x; });
  const auto at_knot = [&cell](const Sample& each) { return each.y - cell.slope * (each.x - cell.x); };
  cell.y = median_of(cell.samples, at_knot);
  cell.noise = deviations_in_median *
               median_of(cell.samples, [&](const Sample& each) { return std::abs(at_knot(each) - cell.y); });
}

// A cell with three samples can outvote an outlier by itself, and so can follow a step such as a cache's
// size.
void CostCurve::fit_knot(Cells::iterator cell) {
  Cell& own = cell->second;
  std::vector<Sample> nearby(own.samples.begin(), own.samples.end());
  auto first = cell;
  auto last = cell;
  for (std::size_t cells = 1; cells < cells_.size() && (cells < 3 || nearby.size() < samples_in_cell);
       ++cells) {
    const bool goes_down = first != cells_.begin() &&
                           (std::next(last) == cells_.end() ||
                            cell->first - std::prev(first)->first <= std::next(last)->first - cell->first);
    const Cell& added = (goes_down ? --first : ++last)->second;
    nearby.insert(nearby.end(), added.samples.begin(), added.samples.end());
  }
  own.slope = slope_through(nearby).value_or(0);
  fit_to_own_samples(own);
  if (own.samples.size() >= 3) return;
  const auto at_knot = [&own](const Sample& each) { return each.y - own.slope * (each.x - own.x); };
  const double smooth = median_of(nearby, at_knot);
  own.noise = deviations_in_median *
              median_of(nearby, [&](const Sample& each) { return std::abs(at_knot(each) - smooth); });
  own.y = smooth;
}

template <class Iterator>
CostCurve::End CostCurve::fit_end(const Iterator& outermost, const Iterator& past_innermost) const {
  constexpr double enough_range = 2;
  constexpr double steepest = 6;
  constexpr double doubt_of_any_slope = 0.1;
  std::vector<Sample> knots;
  double range = 0;
  for (auto cell = outermost; cell != past_innermost && (knots.size() < 3 || range < enough_range); ++cell) {
    knots.push_back({cell->second.x, cell->second.y});
    range = std::abs(cell->second.x - outermost->second.x);
  }
  const std::optional<double> slope = slope_through(knots);
  if (!slope) return {};
  // A slope from a short stretch, or from two points, may not hold for long.
  const double doubt = doubt_of_any_slope * (knots.size() < 3 ? 2 : 1) + (noise_ + 0.1) / range;
  return {std::clamp(*slope, 0.0, steepest), std::min(doubt, End().doubt)};
}

void CostCurve::fit_all() {
  is_stale_ = false;
  fitted_at_ = count_;
  for (auto cell = cells_.begin(); cell != cells_.end(); ++cell) fit_knot(cell);
  ends_ = {fit_end(cells_.begin(), cells_.end()), fit_end(cells_.rbegin(), cells_.rend())};
}

void CostCurve::publish() {
  constexpr std::uint64_t fewest_samples = 3;
  constexpr double most_doubt = 1.5;
  if (count_ < fewest_samples) return;
  for (int number = 0; number < cell_count; ++number) {
    const auto cell = cells_.find(number);
    const double start = lowest_x + number * cell_width;
    const double x = cell != cells_.end() ? cell->second.x : start + cell_width / 2;
    const Guess there = guess(x).value_or(Guess());
    const bool has_slope =
        ends_[0].doubt < End().doubt || (cells_.begin()->first < number && number < cells_.rbegin()->first);
    Knot knot;
    if (cell != cells_.end() || (has_slope && there.doubt <= most_doubt)) {
      knot = {
          static_cast<float>(there.y),
          static_cast<std::uint16_t>(std::clamp((x - start) / cell_width * 65536, 0.0, 65535.0)),
          static_cast<std::uint16_t>(std::clamp(1000 * std::hypot(there.noise, there.doubt), 1.0, 10'000.0))};
    }
    published_[static_cast<std::size_t>(number)].store(knot, std::memory_order_relaxed);
  }
}

void CostCurve::restore(const std::vector<Sample>& samples, double noise) {
  if (samples.empty()) return;
  for (const Sample sample : samples) store({sample, count_++});
  if (errors_.empty()) errors_.assign(8, noise / deviations_in_median);
  fit_noise();
  fit_all();
  publish();
}

std::vector<CostCurve::Sample> CostCurve::samples() const {
  std::vector<Sample> all;
  for (const auto& [number, cell] : cells_) all.insert(all.end(), cell.samples.begin(), cell.samples.end());
  return all;
}

}  // namespace debrief::detail

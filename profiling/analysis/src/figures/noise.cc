#include "figures/noise.h"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numeric>

namespace debrief::analysis {

namespace {

using Student = boost::math::students_t_distribution<
    double, boost::math::policies::policy<boost::math::policies::promote_double<false>>>;

/// How many standard deviations above the rest of its side an outlier is.
constexpr double outlier_distance = 5.5;
/// Leaving out an ordinary run makes the noise look smaller than it is. To make up for that, each outlier
/// multiplies the chance of a shift by this.
constexpr double outlier_penalty = 3;

double sum_of_readings(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

double median_of_sorted(const std::vector<double>& values) {
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

/// Rounded, so that the error of a logarithm cannot lift a change over a limit that it only equals.
double rounded_percent(double share) { return std::round(share * 1e8) / 1e6 + 0.0; }

}  // namespace

Readings logarithms_of(Readings times) {
  for (std::vector<double>& side : times) {
    for (double& time : side) time = std::log(time);
  }
  return times;
}

bool are_positive(const Readings& times) {
  for (const std::vector<double>& side : times) {
    for (const double time : side) {
      if (time <= 0) return false;
    }
  }
  return true;
}

Shift Shift::of(const Readings& readings) {
  Shift shift{.freedom = readings[0].size() + readings[1].size() - 2};
  double squares = 0;
  double weight = 0;
  for (std::size_t side = 0; side < 2; ++side) {
    const auto count = static_cast<double>(readings[side].size());
    const double mean = sum_of_readings(readings[side]) / count;
    for (const double value : readings[side]) squares += (value - mean) * (value - mean);
    shift.means[side] = mean;
    weight += 1 / count;
  }
  if (shift.freedom != 0) shift.deviation = std::sqrt(squares / static_cast<double>(shift.freedom));
  shift.error = shift.deviation * std::sqrt(weight);
  return shift;
}

// As in Rosner's test, it goes on past a reading that does not stand out, since another outlier may hide it.
Shift Shift::without_outliers(Readings readings) {
  Shift shift = of(readings);
  std::array<double, 2> medians{};
  std::array<std::size_t, 2> majorities{};
  for (std::size_t side = 0; side < 2; ++side) {
    std::sort(readings[side].begin(), readings[side].end());
    medians[side] = median_of_sorted(readings[side]);
    majorities[side] = readings[side].size() / 2 + 1;
  }
  const auto excess = [&](std::size_t side) {
    return readings[side].size() > majorities[side] ? readings[side].back() - medians[side] : 0;
  };
  const std::size_t count = shift.freedom + 2;
  for (std::size_t removed = 1; 3 * removed < count && count - removed >= Comparison::runs_to_judge_noise;
       ++removed) {
    const std::size_t side = excess(0) > excess(1) ? 0 : 1;
    if (excess(side) <= 0) break;
    const double highest = readings[side].back();
    readings[side].pop_back();
    const Shift rest = of(readings);
    if (highest - rest.means[side] > outlier_distance * rest.deviation) {
      shift = rest;
      shift.outliers = removed;
    }
  }
  return shift;
}

double Shift::chance() const {
  if (freedom == 0 || size() < 1e-9) return 1;
  if (size() > 1e9 * error) return 0;
  return cdf(complement(Student(static_cast<double>(freedom)), size() / error)) *
         std::pow(outlier_penalty, static_cast<double>(outliers));
}

double ChangeEstimator::half_width(const Shift& shift) {
  const auto [entry, is_new] = quantiles_.try_emplace(shift.freedom);
  if (is_new) entry->second = quantile(Student(static_cast<double>(shift.freedom)), 0.975);
  return entry->second * shift.error;
}

ChangeEstimator::Estimate ChangeEstimator::estimate(const Readings& times) {
  if (times[0].empty() && times[1].empty()) return {};
  if (times[0].empty() || times[1].empty()) {
    const std::vector<double>& known = times[times[0].empty() ? 1 : 0];
    const std::optional<TotalDuration> time = estimate({known, known}).change.before;
    return {times[0].empty() ? Change{.after = time} : Change{.before = time}};
  }

  // Noise multiplies times, so it is even in their logarithms. A time of zero has none.
  const bool is_logarithmic = are_positive(times);
  const Shift shift = is_logarithmic ? Shift::without_outliers(logarithms_of(times)) : Shift::of(times);
  const auto time = [&](double mean) {
    return TotalDuration(std::round(is_logarithmic ? std::exp(mean) : mean));
  };
  const auto percent = [&](double size) {
    return rounded_percent(is_logarithmic ? std::expm1(std::min(size, 100.0))
                                          : std::max(size / shift.means[0], -1.0));
  };
  Change change{.before = time(shift.means[0]), .after = time(shift.means[1]), .outliers = shift.outliers};
  if (change.before->count() > 0) {
    change.percent = percent(shift.size());
    if (shift.freedom != 0) {
      const double half = half_width(shift);
      change.interval = Change::Interval{percent(shift.size() - half), percent(shift.size() + half)};
    }
  }
  return {change, shift};
}

void Pace::add(Index kind, const Readings& totals) {
  Readings logarithms = logarithms_of(totals);
  const double mean = (sum_of_readings(logarithms[0]) + sum_of_readings(logarithms[1])) /
                      static_cast<double>(totals[0].size() + totals[1].size());
  for (std::vector<double>& side : logarithms) {
    for (double& value : side) value -= mean;
  }
  kinds_.emplace_back(kind, std::move(logarithms));
}

std::optional<Readings> Pace::without(Index kind) const {
  if (kinds_.empty() || (kinds_.size() == 1 && kinds_.front().first == kind)) return std::nullopt;
  Readings pace = kinds_.front().second;
  std::vector<double> others;
  for (std::size_t side = 0; side < 2; ++side) {
    for (std::size_t run = 0; run < pace[side].size(); ++run) {
      others.clear();
      for (const auto& [other, values] : kinds_) {
        if (other != kind) others.push_back(values[side][run]);
      }
      std::sort(others.begin(), others.end());
      pace[side][run] = median_of_sorted(others);
    }
  }
  return pace;
}

}  // namespace debrief::analysis

#include "learning/histogram.h"

#include <cmath>

namespace debrief {
namespace detail {

void DurationHistogram::add(Duration duration) {
  duration = std::max(duration, Duration());
  if (!counts_) counts_.emplace(std::tuple(axis()), Counts::storage_type());
  (*counts_)(static_cast<double>(duration.count()));
  ++totals_.count_;
  totals_.sum_ += static_cast<double>(duration.count());
  totals_.least_ = std::min(totals_.least_, duration);
  totals_.most_ = std::max(totals_.most_, duration);
}

void DurationHistogram::add_to(DurationDistribution& distribution) const {
  if (totals_.count_ == 0) return;
  distribution.merge(totals_);
  const int last = counts_->axis().index(static_cast<double>(totals_.most_.count()));
  for (int bin = counts_->axis().index(static_cast<double>(totals_.least_.count())); bin <= last; ++bin) {
    if (const auto count = static_cast<std::uint64_t>(static_cast<double>(counts_->at(bin))))
      distribution.bins_[bin] += count;
  }
}

double DurationHistogram::middle_of(int bin) { return axis().value(std::min<double>(bin + 0.5, bin_count)); }

}  // namespace detail

std::optional<Duration> DurationDistribution::mean() const {
  if (count_ == 0) return std::nullopt;
  return Duration(std::llround(std::min(sum_ / static_cast<double>(count_), 9e18)));
}

std::optional<Duration> DurationDistribution::quantile(double fraction) const {
  if (std::isnan(fraction) || fraction < 0 || fraction > 1)
    throw UsageError("a quantile is from 0 to 1, as in 0.99");
  if (count_ == 0) return std::nullopt;
  // Without the margin, rounding could make 0.07 of 100 a little more than 7.
  const double rank = std::ceil(fraction * static_cast<double>(count_) * (1 - 1e-12));
  if (rank <= 1) return least_;
  double below = 0;
  for (const auto& [bin, count] : bins_) {
    below += static_cast<double>(count);
    if (below >= rank && rank < static_cast<double>(count_))
      return std::clamp(Duration(std::llround(detail::DurationHistogram::middle_of(bin))), least_, most_);
  }
  return most_;
}

void DurationDistribution::merge(const DurationDistribution& other) {
  for (const auto& [bin, count] : other.bins_) bins_[bin] += count;
  count_ += other.count_;
  sum_ += other.sum_;
  least_ = std::min(least_, other.least_);
  most_ = std::max(most_, other.most_);
}

}  // namespace debrief

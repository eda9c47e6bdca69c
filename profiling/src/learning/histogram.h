#pragma once

#include <debrief/profiling/statistics.h>

#include <boost/histogram/axis/regular.hpp>
#include <boost/histogram/histogram.hpp>
#include <boost/histogram/unlimited_storage.hpp>
#include <cmath>

namespace debrief::detail {

/// Counts durations in bins whose middles are within 1% of all that they hold. A count takes one byte until
/// it needs more. Its members throw `std::bad_alloc`.
class DurationHistogram {
 public:
  static constexpr int bin_count = 2190;

  void add(Duration duration);
  void add_to(DurationDistribution& distribution) const;
  /// Bin `bin_count` holds all that is too long for the others.
  static double middle_of(int bin);

 private:
  /// Up to 256 ns each nanosecond has a bin. From there on, each bin is 1.5% wider than the last.
  struct Scale {
    static constexpr double knee = 255.5;
    static constexpr double growth = 0.015;
    static double forward(double time) { return time < knee ? time : knee + std::log(time / knee) / growth; }
    static double inverse(double place) {
      return place < knee ? place : knee * std::exp((place - knee) * growth);
    }
  };
  using Axis = boost::histogram::axis::regular<double, Scale, boost::histogram::axis::null_type>;
  using Counts = boost::histogram::histogram<std::tuple<Axis>, boost::histogram::unlimited_storage<>>;
  static Axis axis() { return Axis(bin_count, -0.5, Scale::inverse(bin_count - 0.5)); }

  std::optional<Counts> counts_;  // Absent until the first.
  DurationDistribution totals_;   // Without bins.
};

}  // namespace debrief::detail

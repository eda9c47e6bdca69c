#pragma once

#include <debrief/profiling/statistics.h>

#include <boost/histogram/axis/regular.hpp>
#include <boost/histogram/histogram.hpp>
#include <boost/histogram/unlimited_storage.hpp>

namespace debrief::detail {

/// Counts durations in bins that each are 1.9% wider than the last, so a bin's middle is within 1% of all that it holds.
/// A count takes one byte until it needs more. Its members throw `std::bad_alloc`.
class DurationHistogram {
 public:
  static constexpr int bin_count = 1840;

  void add(Duration duration);
  void add_to(DurationDistribution& distribution) const;
  /// Bin -1 holds zero, and `bin_count` all that is too long for the others.
  static double middle_of(int bin);

 private:
  using Axis = boost::histogram::axis::regular<double, boost::histogram::axis::transform::log, boost::histogram::axis::null_type>;
  using Counts = boost::histogram::histogram<std::tuple<Axis>, boost::histogram::unlimited_storage<>>;
  static Axis axis() { return {bin_count, 1, 1e15}; }

  std::optional<Counts> counts_;  // Absent until the first.
  DurationDistribution totals_;   // Without bins.
};

}  // namespace debrief::detail

// Choosing among variants whose costs are still being learnt.
//
// The *leader* is the variant that is surest to be fast at the size. Another gets a *trial* if the curves
// leave room for it to be faster, and it has too few samples near that size. A variant that is far too slow
// at large sizes must not be tried there, so trials climb from the small sizes to the large. After that, half
// a percent of the time goes to trying the others again, in case they have changed.
#pragma once

#include <debrief/profiling/clock.h>

#include <span>

#include "learning/cost_curve.h"

namespace debrief::detail {

/// One variant's curve, and what choosing needs to remember of it. Only the curve's `estimate` needs no lock.
struct Contender {
  struct Trial {
    double x;
    Timestamp start;
  };

  /// A response has come for an operation of about that size.
  void end_trial(double x, bool has_succeeded);
  /// Likewise for one that never started.
  void forget_trial(double x);

  CostCurve curve;
  std::vector<Trial> in_flight;
  std::map<int, double> credit;  ///< By octave: the nanoseconds that it may lose by being tried again.
  unsigned failures_in_a_row = 0;
  unsigned times_passed_over = 0;  ///< For a cheaper trial, or for having failed.
  std::deque<double> recent_x;     ///< Of the choices in which it was the first variant.
};

/// Returns the position of the one to launch. There is at least one. Throws `std::bad_alloc`.
std::size_t choose_contender(std::span<Contender* const> contenders, double x, Timestamp now);

}  // namespace debrief::detail

#include "learning/chooser.h"

#include <algorithm>
#include <cmath>

namespace debrief::detail {
namespace {

constexpr std::size_t enough_samples = 3;
constexpr std::uint64_t samples_for_a_slope = 5;
constexpr unsigned too_many_failures = 3;
constexpr double octave = 0.69;

std::size_t trials_near(const Contender& contender, double x) {
  return static_cast<std::size_t>(std::ranges::count_if(
      contender.in_flight, [x](Contender::Trial trial) { return std::abs(trial.x - x) < 2 * octave; }));
}

class Choice {
 public:
  Choice(std::span<Contender* const> contenders, double x, Timestamp now)
      : contenders_(contenders), x_(x), now_(now) {
    // One that takes longer was probably never launched.
    constexpr Timestamp longest_trial = 600'000'000'000;
    constexpr std::size_t sizes_kept = 32;
    recent_.push_back(x);
    if (recent_.size() > sizes_kept) recent_.pop_front();
    const bool do_all_fail = std::ranges::all_of(
        contenders, [](auto* each) { return each->failures_in_a_row >= too_many_failures; });
    for (std::size_t i = 0; i < contenders.size(); ++i) {
      Contender& each = *contenders[i];
      std::erase_if(each.in_flight,
                    [now](Contender::Trial trial) { return now - trial.start > longest_trial; });
      guesses_.push_back(each.curve.guess(x));
      (each.failures_in_a_row < too_many_failures || do_all_fail ? working_ : failing_).push_back(i);
    }
  }

  std::size_t make() {
    constexpr unsigned choices_between_retries = 1000;
    for (const std::size_t i : failing_) {
      if (++contenders_[i]->times_passed_over >= choices_between_retries) return try_out(i);
    }
    leader_ = std::ranges::min(working_, {}, [this](std::size_t i) {
      return std::pair(!has_reached(i), guesses_[i] ? guesses_[i]->y + 2 * guesses_[i]->doubt : HUGE_VAL);
    });
    for (const std::size_t i : working_) {
      if (i != leader_ && needs_trial(i) && !waits_for_cheaper_trial(i)) return try_out(i);
    }
    for (const std::size_t i : working_) {
      if (i != leader_ && guesses_[i] && has_earned_retry(i)) return try_out(i);
    }
    return leader_;
  }

 private:
  std::size_t try_out(std::size_t i) {
    contenders_[i]->in_flight.push_back({x_, now_});
    contenders_[i]->times_passed_over = 0;
    return i;
  }

  /// Whether it has run at about this size, or at a larger one.
  bool has_reached(std::size_t i) const {
    return guesses_[i] && x_ <= contenders_[i]->curve.largest_x() + octave;
  }

  /// Whether a trial would cost no more than a few of the leader's launches, even if its cost were quadratic
  /// from the largest size that it has run at.
  bool is_affordable(std::size_t i) const {
    constexpr double launches = 8;
    constexpr double slowest_untried = 200;  // As a multiple of the leader.
    if (!guesses_[leader_]) return false;
    const CostCurve& curve = contenders_[i]->curve;
    double usual = 0;
    for (const double x : recent_)
      usual += std::exp(contenders_[leader_]->curve.guess(x)->y) / static_cast<double>(recent_.size());
    if (!guesses_[i]) return guesses_[leader_]->y + std::log(slowest_untried) < std::log(launches * usual);
    return curve.guess(curve.largest_x())->y + 2 * (x_ - curve.largest_x()) < std::log(launches * usual);
  }

  bool needs_trial(std::size_t i) const {
    constexpr double least_gain = 0.05;
    const Contender& contender = *contenders_[i];
    if (!guesses_[i]) return contender.in_flight.size() < enough_samples;
    if (contender.curve.samples_near(x_) >= enough_samples || trials_near(contender, x_) != 0) return false;
    // A few samples may be outliers, as first runs often are. More are taken where they cost no more than
    // those did.
    if (contender.curve.count() < samples_for_a_slope && has_reached(i)) return true;
    if (const double largest = contender.curve.largest_x();
        std::abs(x_ - largest) < octave / 2 && contender.curve.samples_near(largest) == 1)
      return true;  // All larger sizes are judged by that one.
    return guesses_[i]->y - 2 * guesses_[i]->doubt - guesses_[i]->noise < guesses_[leader_]->y - least_gain;
  }

  bool rises_steeply(std::size_t i) const {
    constexpr double steep = 1.6;
    const CostCurve& curve = contenders_[i]->curve;
    return curve.count() >= samples_for_a_slope && curve.slope_at_large_sizes() > steep;
  }

  /// Whether smaller sizes that it has not been tried at come up often enough to begin with those.
  bool waits_for_cheaper_trial(std::size_t i) {
    constexpr unsigned longest_wait = 64;
    // Then it is more probably the leader that is far too slow.
    if (rises_steeply(leader_) && contenders_[i]->curve.count() == 0) return false;
    Contender& contender = *contenders_[i];
    const double reached = guesses_[i] ? contender.curve.largest_x() : -HUGE_VAL;
    if (has_reached(i) || is_affordable(i)) return false;
    const auto cheaper =
        std::ranges::count_if(recent_, [&](double x) { return x > reached + octave && x < x_ - octave; });
    const auto [least, most] = std::ranges::minmax(recent_);
    const bool knows_sizes = recent_.size() >= (most - least < octave / 4 ? 3 : guesses_[i] ? 30 : 12);
    const bool is_among_cheapest = cheaper <= (guesses_[i] ? 0 : std::ssize(recent_) / 8);
    return (!knows_sizes || !is_among_cheapest) && ++contender.times_passed_over < longest_wait;
  }

  bool has_earned_retry(std::size_t i) {
    constexpr double share_of_time = 0.005;
    const double best = std::exp(guesses_[leader_]->y);
    const double loss = std::max(std::exp(guesses_[i]->y + guesses_[i]->doubt) - best, best / 4);
    double& credit = contenders_[i]->credit[CostCurve::cell_of(x_) / 2];
    credit += share_of_time * best / static_cast<double>(contenders_.size() - 1);
    if (credit < loss || trials_near(*contenders_[i], x_) != 0) return false;
    credit = 0;
    return true;
  }

  const std::span<Contender* const> contenders_;
  const double x_;
  const Timestamp now_;
  std::deque<double>& recent_ = contenders_.front()->recent_x;
  std::vector<std::optional<CostCurve::Guess>> guesses_;
  std::vector<std::size_t> working_;
  std::vector<std::size_t> failing_;
  std::size_t leader_ = 0;
};

}  // namespace

void Contender::forget_trial(double x) {
  const auto trial =
      std::ranges::find_if(in_flight, [x](Trial each) { return std::abs(each.x - x) < octave / 2; });
  if (trial != in_flight.end()) in_flight.erase(trial);
}

void Contender::end_trial(double x, bool has_succeeded) {
  forget_trial(x);
  failures_in_a_row = has_succeeded ? 0 : std::min(failures_in_a_row + 1, too_many_failures);
}

std::size_t choose_contender(std::span<Contender* const> contenders, double x, Timestamp now) {
  return Choice(contenders, x, now).make();
}

}  // namespace debrief::detail

#include "learning/chooser.h"

#include <algorithm>
#include <cmath>

namespace debrief::detail {
namespace {

constexpr std::size_t enough_samples = 3;
constexpr unsigned too_many_failures = 3;
constexpr double octave = 0.69;

std::size_t trials_near(const Contender& contender, double x) {
  return static_cast<std::size_t>(
      std::ranges::count_if(contender.in_flight, [x](Contender::Trial trial) { return std::abs(trial.x - x) < 2 * octave; }));
}

class Choice {
 public:
  Choice(std::span<Contender* const> contenders, double x, Timestamp now) : contenders_(contenders), x_(x), now_(now) {
    constexpr Timestamp longest_trial = 600'000'000'000;  // One that takes longer was probably never launched.
    constexpr std::size_t sizes_kept = 32;
    recent_.push_back(x);
    if (recent_.size() > sizes_kept) recent_.pop_front();
    const bool do_all_fail = std::ranges::all_of(contenders, [](auto* each) { return each->failures_in_a_row >= too_many_failures; });
    for (std::size_t i = 0; i < contenders.size(); ++i) {
      Contender& each = *contenders[i];
      std::erase_if(each.in_flight, [now](Contender::Trial trial) { return now - trial.start > longest_trial; });
      guesses_.push_back(each.curve.guess(x));
      (each.failures_in_a_row < too_many_failures || do_all_fail ? working_ : failing_).push_back(i);
    }
  }

  std::size_t make() {
    constexpr unsigned choices_between_retries = 1000;
    for (const std::size_t i : failing_) {
      if (++contenders_[i]->times_passed_over >= choices_between_retries) return try_out(i);
    }
    leader_ = std::ranges::min(working_, {}, [this](std::size_t i) { return guesses_[i] ? guesses_[i]->y + 2 * guesses_[i]->doubt : HUGE_VAL; });
    if (!guesses_[leader_]) return choose_blindly();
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

  /// No response has come yet. Each variant gets its few trials, and the first gets the rest.
  std::size_t choose_blindly() {
    const std::size_t least = std::ranges::min(working_, {}, [this](std::size_t i) { return contenders_[i]->in_flight.size(); });
    return contenders_[least]->in_flight.size() < enough_samples ? try_out(least) : working_.front();
  }

  bool needs_trial(std::size_t i) const {
    constexpr double least_gain = 0.05;
    const Contender& contender = *contenders_[i];
    const std::size_t samples = contender.curve.samples_near(x_);
    if (samples + trials_near(contender, x_) >= enough_samples) return false;
    if (!guesses_[i]) return contender.in_flight.size() < enough_samples;
    // A first run is often slow, as with cold caches, so a variant is not judged by that alone.
    const double benefit = contender.curve.samples().size() == 1 ? 2 : 0;
    const double at_best = guesses_[i]->y - 2 * guesses_[i]->doubt - guesses_[i]->noise - benefit;
    return at_best < guesses_[leader_]->y - least_gain && trials_near(contender, x_) == 0;
  }

  /// Whether smaller sizes that it has not been tried at come up often enough to begin with those.
  bool waits_for_cheaper_trial(std::size_t i) {
    constexpr unsigned longest_wait = 64;
    constexpr double steep = 1.6;
    Contender& contender = *contenders_[i];
    // If the leader's cost rises steeply, it is more probably the leader that is far too slow.
    const bool is_steep = contenders_[leader_]->curve.slope_at_large_sizes() > steep;
    if (is_steep && (!guesses_[i] || contender.curve.slope_at_large_sizes() < steep)) return false;
    const double reached = guesses_[i] ? contender.curve.largest_x() : -HUGE_VAL;
    if (x_ <= reached + octave) return false;
    const auto cheaper = std::ranges::count_if(recent_, [&](double x) { return x > reached + octave && x < x_ - octave; });
    const auto [least, most] = std::ranges::minmax(recent_);
    const bool knows_sizes = recent_.size() >= (most - least < octave ? 3 : 8);
    return (!knows_sizes || 8 * cheaper > std::ssize(recent_)) && ++contender.times_passed_over < longest_wait;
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
  const auto trial = std::ranges::find_if(in_flight, [x](Trial each) { return std::abs(each.x - x) < octave / 2; });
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

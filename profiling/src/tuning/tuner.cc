#include <debrief/profiling/errors.h>
#include <debrief/profiling/tuner.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "internal_names.h"
#include "saved_file.h"
#include "tuning/history.h"

namespace debrief {
namespace {

/// A local search moves only for a gain of more than this, so that noise does not lead it about.
constexpr double least_gain = 0.02;

/// The values that a knob can take, by position. On a geometric scale, neighbours can be equal.
class Scale {
 public:
  explicit Scale(const Knob& knob) : knob_(knob) {}

  std::int64_t size() const {
    return knob_.geometric_steps ? *knob_.geometric_steps : std::int64_t{knob_.high} - knob_.low + 1;
  }
  int at(std::int64_t position) const {
    position = std::clamp<std::int64_t>(position, 0, size() - 1);
    if (!knob_.geometric_steps) return static_cast<int>(knob_.low + position);
    const double share = static_cast<double>(position) / static_cast<double>(size() - 1);
    return static_cast<int>(
        std::llround(knob_.low * std::pow(static_cast<double>(knob_.high) / knob_.low, share)));
  }
  bool allows(int value) const {
    return value == knob_.low || value == knob_.start || (value > knob_.low && move(value - 1, 1) == value);
  }
  /// So many places up or down from `value`, which need not be on the scale, or else an end.
  int move(int value, std::int64_t places) const {
    // It ends as the first position above the value; or going down, as the first that is not below it.
    std::int64_t low = 0;
    for (std::int64_t high = size(); low < high;) {
      const std::int64_t middle = (low + high) / 2;
      if (at(middle) < value || (places > 0 && at(middle) == value)) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return at(low + places - (places > 0 ? 1 : 0));
  }

 private:
  const Knob& knob_;
};

void check(const Knob& knob) {
  const auto require = [&](bool holds, std::string_view what) {
    if (!holds) throw UsageError(fmt::format("the knob {} needs {}", detail::in_quotes(knob.name), what));
  };
  const int start = knob.start.value_or(knob.low);
  require(!knob.name.empty() && detail::is_utf8(knob.name), "a name, in UTF-8");
  require(knob.low <= start && start <= knob.high, "low <= start <= high");
  require(!knob.geometric_steps || (*knob.geometric_steps >= 2 && knob.low > 0),
          "a positive low and at least two steps, to be geometric");
}

}  // namespace

Tuner::Tuner(std::vector<Knob> knobs, const TunerOptions& options)
    : knobs_(std::move(knobs)), options_(options), random_(options.seed) {
  if (options.repeats < 1) throw UsageError("a tuner's repeats must be at least 1");
  for (const Knob& knob : knobs_) {
    check(knob);
    if (!values_.emplace(knob.name, knob.start.value_or(knob.low)).second)
      throw UsageError("there are two knobs called " + detail::in_quotes(knob.name));
    centre_[knob.name] = options.search == TunerOptions::EXHAUSTIVE ? knob.low : values_[knob.name];
  }
}

int Tuner::value(std::string_view knob) const {
  const auto found = values_.find(knob);
  if (found == values_.end()) throw UsageError("there is no knob " + detail::in_quotes(knob));
  return found->second;
}

void Tuner::advance(Duration time, const MeterSnapshot& snapshot) {
  if (time < Duration()) throw UsageError("a phase's time cannot be negative");
  const auto mean = [](const std::optional<Spread>& spread) {
    return spread ? std::optional(spread->mean) : std::nullopt;
  };
  learn({values_, time, mean(snapshot.idle_ratio()), mean(snapshot.overhead_ratio())});
  if (is_tried(values_)) choose();
}

void Tuner::advance(Meter& meter) {
  const MeterSnapshot snapshot = meter.snapshot_and_reset();
  if (snapshot.readings.empty()) throw UsageError("a meter with no processor cannot time a phase");
  if (const Duration time = snapshot.readings.front().traced(); time != Duration()) advance(time, snapshot);
}

void Tuner::learn(TunerPhase phase) {
  const auto allows = [&](const Knob& knob) { return Scale(knob).allows(phase.values.at(knob.name)); };
  if (std::ranges::all_of(knobs_, allows)) {
    Trials& trials = trials_[phase.values];
    trials.times.insert(std::ranges::upper_bound(trials.times, phase.time), phase.time);
    if (phase.idle_ratio && phase.overhead_ratio)
      trials.overhead_less_idle = *phase.overhead_ratio - *phase.idle_ratio;
  }
  history_.push_back(std::move(phase));
}

bool Tuner::is_tried(const KnobValues& values) const {
  const auto found = trials_.find(values);
  return found != trials_.end() && std::ssize(found->second.times) >= options_.repeats;
}

std::optional<KnobValues> Tuner::best() const {
  const auto lowest =
      std::ranges::min_element(trials_, {}, [](const auto& entry) { return entry.second.median(); });
  return lowest != trials_.end() ? std::optional(lowest->first) : std::nullopt;
}

void Tuner::choose() {
  std::optional<KnobValues> next;
  if (!has_converged_) next = options_.search == TunerOptions::EXHAUSTIVE ? next_in_turn() : next_nearby();
  has_converged_ = !next;
  values_ = next ? *next : best().value_or(values_);
}

std::optional<KnobValues> Tuner::next_in_turn() {
  while (is_tried(centre_)) {
    const auto turns =
        std::ranges::find_if(knobs_, [&](const Knob& knob) { return centre_[knob.name] < knob.high; });
    if (turns == knobs_.end()) return std::nullopt;
    for (auto earlier = knobs_.begin(); earlier != turns; ++earlier) centre_[earlier->name] = earlier->low;
    centre_[turns->name] = Scale(*turns).move(centre_[turns->name], 1);
  }
  return centre_;
}

int Tuner::first_direction(const Knob& knob) {
  const std::optional<double> excess = trials_.at(centre_).overhead_less_idle;
  if (!excess || knob.effect == Knob::UNKNOWN) return random_() % 2 == 0 ? 1 : -1;
  return (*excess > 0) == (knob.effect == Knob::COARSER_TASKS) ? 1 : -1;
}

// The steps begin at a quarter of each range, and are halved when no neighbour is better.
std::optional<KnobValues> Tuner::next_nearby() {
  const KnobValues leader = best().value_or(centre_);
  const auto median = [&](const KnobValues& values) {
    return static_cast<double>(trials_.at(values).median().count());
  };
  if (!trials_.contains(centre_) || median(leader) < (1 - least_gain) * median(centre_)) centre_ = leader;
  if (!is_tried(centre_)) return centre_;
  for (bool is_finest = false; !is_finest; ++halvings_) {
    is_finest = true;
    for (const Knob& knob : knobs_) {
      const Scale scale(knob);
      const std::int64_t step = std::max<std::int64_t>(scale.size() / 4 >> halvings_, 1);
      is_finest = is_finest && step == 1;
      for (const int first = first_direction(knob); const int direction : {first, -first}) {
        KnobValues neighbour = centre_;
        neighbour[knob.name] = scale.move(centre_[knob.name], direction * step);
        if (!is_tried(neighbour)) return neighbour;
      }
    }
  }
  return std::nullopt;
}

void Tuner::save(const std::string& path) const { detail::write_history(path, history_); }

void Tuner::load(const std::string& path) {
  std::vector<TunerPhase> phases = detail::read_history(path);
  const auto name = [](const auto& entry) -> const std::string& { return entry.first; };
  for (const TunerPhase& phase : phases) {
    if (std::ranges::equal(phase.values, values_, {}, name, name)) continue;
    std::string names;
    for (const auto& [knob, value] : phase.values)
      names += (names.empty() ? "" : ", ") + detail::in_quotes(knob);
    throw UsageError(fmt::format("{} is the history of other knobs: {}", detail::in_quotes(path), names));
  }
  if (phases.empty()) return;
  halvings_ = 0;
  has_converged_ = false;
  for (TunerPhase& phase : phases) {  // One by one, so that a local search repeats its steps.
    learn(std::move(phase));
    if (is_tried(history_.back().values)) choose();
  }
  choose();
}

}  // namespace debrief

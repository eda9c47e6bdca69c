/// @file
/// Control points: integer knobs whose values are chosen, phase by phase, from how the program fares.
///
///     Tuner tuner({{.name = "grain", .low = 1, .high = 1024}});
///     for (int phase = 0; phase < 100; ++phase) tuner.advance(time_one_phase(tuner.value("grain")));
#pragma once

#include <debrief/profiling/meter.h>

#include <map>
#include <random>
#include <string>

#pragma GCC visibility push(default)

namespace debrief {

struct Knob {
  /// What a higher value brings, which tells a local search where to look first.
  enum Effect {
    UNKNOWN,
    COARSER_TASKS,  ///< Less overhead, and more idleness.
    MORE_TASKS,     ///< The opposite.
  };

  std::string name;
  int low;
  int high;                    ///< Included.
  std::optional<int> start{};  ///< The value in the first phase, by default `low`.
  Effect effect = UNKNOWN;
  /// If set, it takes at most so many values, at equal ratios from `low`, which must be positive, to `high`.
  std::optional<int> geometric_steps{};
};

using KnobValues = std::map<std::string, int, std::less<>>;

struct TunerPhase {
  bool operator==(const TunerPhase&) const = default;

  KnobValues values{};
  Duration time{};
  std::optional<double> idle_ratio{};  ///< Both ratios are the meter's means, if there was a meter.
  std::optional<double> overhead_ratio{};
};

struct TunerOptions {
  enum Search {
    LOCAL,       ///< From the best values so far, one knob at a time, in ever smaller steps.
    EXHAUSTIVE,  ///< Every combination.
  };

  Search search = LOCAL;
  std::uint64_t seed = 0;  ///< The same seed and the same phases give the same choices.
  int repeats = 1;         ///< The phases in which each combination is tried. It is judged by their median.
};

/// Searches for the values of the knobs that make a phase of the program fastest. Not thread-safe.
class Tuner {
 public:
  /// Throws `UsageError` for a knob whose name is taken or whose numbers do not fit together.
  explicit Tuner(std::vector<Knob> knobs, const TunerOptions& options = {});

  /// For the present phase. Throws `UsageError` if there is no such knob.
  int value(std::string_view knob) const;
  const KnobValues& values() const { return values_; }

  /// Ends the phase, and chooses the values of the next. Throws `UsageError` if `time` is negative.
  void advance(Duration time, const MeterSnapshot& snapshot = {});
  /// Ends a phase that began at the meter's last reset, without its pauses. It resets the meter.
  /// A phase that was paused throughout does not count.
  void advance(Meter& meter);

  /// Whether the search has ended, so that every later phase gets the best values.
  bool has_converged() const { return has_converged_; }
  /// The values with the lowest median time, if any that the knobs allow have been tried.
  std::optional<KnobValues> best() const;
  const std::vector<TunerPhase>& history() const { return history_; }

  /// Replaces the file, wholly or not at all. Throws `UsageError`.
  void save(const std::string& path) const;
  /// Adds the saved phases to the history, and goes on from there. Throws `UsageError` if the file cannot be
  /// read or is about other knobs, and `DecodeError` if it is no history; then nothing has changed.
  void load(const std::string& path);

 private:
  struct Trials {
    Duration median() const { return times[(times.size() - 1) / 2]; }

    std::vector<Duration> times;  // In order.
    std::optional<double> overhead_less_idle;
  };

  void learn(TunerPhase phase);
  void choose();
  bool is_tried(const KnobValues& values) const;
  std::optional<KnobValues> next_in_turn();
  std::optional<KnobValues> next_nearby();
  int first_direction(const Knob& knob);

  std::vector<Knob> knobs_;
  TunerOptions options_;
  std::mt19937_64 random_;
  std::vector<TunerPhase> history_;
  std::map<KnobValues, Trials> trials_;
  KnobValues values_;
  KnobValues centre_;  // The values around which the search is looking.
  unsigned halvings_ = 0;
  bool has_converged_ = false;
};

}  // namespace debrief

#pragma GCC visibility pop

// Matches the figures of several runs, and decides which of them grew.
#include <debrief/analysis/comparison.h>

#include <algorithm>
#include <stdexcept>

#include "figures/noise.h"

namespace debrief::analysis {

namespace {

/// The chances of a false alarm that the tests may spend: the first for the plain test of each figure of the
/// whole run, and the second for all other tests together. The rates in docs/comparing.md depend on them.
constexpr double risk_for_run_figure = 0.002;
constexpr double risk_for_the_rest = 0.002;
constexpr double major_share = 0.01;
/// With fewer operations, the 99th percentile is merely the longest.
constexpr std::uint64_t fewest_for_tail = 100;
/// Starting and ending a process varies by about this much, however short its run.
constexpr TotalDuration lifetime_jitter = std::chrono::milliseconds(50);

/// Something for each run that is used, of the earlier side and of the later.
template <class T>
using ByRun = std::array<std::vector<const T*>, 2>;

bool is_same_recording(const Summary& one, const Summary& other) {
  const auto marks = [](const Summary& run) {
    return std::tie(run.processes[0].host, run.processes[0].started, run.elapsed, run.lifetime,
                    run.operations, run.time.running, run.is_complete);
  };
  return !one.processes.empty() && !other.processes.empty() && marks(one) == marks(other) &&
         std::ranges::equal(one.kinds, other.kinds, {}, &KindFigures::total, &KindFigures::total);
}

ComparedRuns choose_runs(std::span<const Summary> runs) {
  if (runs.empty()) throw std::invalid_argument("a comparison needs a run on each side");
  const bool has_complete = std::ranges::any_of(runs, &Summary::is_complete);
  ComparedRuns chosen;
  for (std::size_t run = 0; run < runs.size(); ++run) {
    const auto is_same = [&](std::size_t other) { return is_same_recording(runs[run], runs[other]); };
    if (has_complete && !runs[run].is_complete) {
      chosen.incomplete.push_back(run);
    } else {
      (std::ranges::any_of(chosen.used, is_same) ? chosen.repeated : chosen.used).push_back(run);
    }
  }
  return chosen;
}

bool has_later_run_failed(std::span<const Summary> before, std::span<const Summary> after) {
  const auto failures = [](const Summary& run) { return run.failed * run.accounts.one_in; };
  const auto is_empty = [](const Summary& run) { return run.kinds.empty(); };
  std::uint64_t most = 0;
  for (const Summary& run : before) most = std::max(most, failures(run));
  const bool had_operations = std::ranges::none_of(before, is_empty);
  return std::ranges::any_of(
      after, [&](const Summary& run) { return failures(run) > most || (had_operations && is_empty(run)); });
}

/// The recordings that lack callbacks are those that lack a lifetime.
bool records_callbacks(const Summary* run) {
  return run->lifetime ||
         std::ranges::find(run->kinds, OperationKind::CALLBACK, &KindFigures::type) != run->kinds.end();
}

/// The rows of `table_of(run)` with the same name and `sort`, in each run. Null where a run has none, and
/// empty for a side in which no run has one.
template <class Row, class Sort, class TableOf>
std::vector<ByRun<Row>> match_rows(const ByRun<Summary>& runs, TableOf table_of, Sort Row::*sort) {
  std::map<std::pair<std::string_view, Sort>, ByRun<Row>> by_name;
  for (std::size_t side = 0; side < 2; ++side) {
    for (std::size_t run = 0; run < runs[side].size(); ++run) {
      for (const Row& row : std::invoke(table_of, *runs[side][run])) {
        std::vector<const Row*>& rows = by_name[{row.name, row.*sort}][side];
        rows.resize(runs[side].size());
        rows[run] = &row;
      }
    }
  }
  std::vector<ByRun<Row>> matched;
  matched.reserve(by_name.size());
  for (auto& [key, rows] : by_name) matched.push_back(std::move(rows));
  return matched;
}

/// What `read` gives for each row. A run without the row counts as zero, unless its whole side lacks it.
template <class Row, class Read>
Readings sums_in(const ByRun<Row>& rows, Read read) {
  Readings sums;
  for (std::size_t side = 0; side < 2; ++side) {
    sums[side].reserve(rows[side].size());
    for (const Row* row : rows[side])
      sums[side].push_back(row != nullptr ? static_cast<double>(read(*row)) : 0);
  }
  return sums;
}

/// The times of the runs that have one.
template <class Row>
Readings times_in(const ByRun<Row>& rows, std::optional<Duration> Row::*time) {
  Readings times;
  for (std::size_t side = 0; side < 2; ++side) {
    times[side].reserve(rows[side].size());
    for (const Row* row : rows[side]) {
      if (row != nullptr && row->*time) times[side].push_back(static_cast<double>((row->*time)->count()));
    }
  }
  return times;
}

MeanCounts mean_counts(const Readings& counts) {
  const auto mean = [](const std::vector<double>& side) {
    double sum = 0;
    for (const double count : side) sum += count;
    return side.empty() ? std::nullopt : std::optional(sum / static_cast<double>(side.size()));
  };
  return {mean(counts[0]), mean(counts[1])};
}

TotalDuration growth_of(const Change& change) {
  return change.after.value_or(TotalDuration()) - change.before.value_or(TotalDuration());
}

template <class Row>
void sort_by_difference(std::vector<Row>& rows, Change Row::*change) {
  std::ranges::stable_sort(rows, std::greater(),
                           [change](const Row& row) { return std::chrono::abs(growth_of(row.*change)); });
}

/// A figure on its way to a verdict.
struct Measured : ChangeEstimator::Estimate {
  bool has_enough_runs() const { return shift.freedom + 2 >= Comparison::runs_to_judge_noise; }
  bool is_always_higher() const { return std::ranges::min(times[1]) > std::ranges::max(times[0]); }

  /// It is tested as it is with the first risk, and with the second relative to the pace without `kind`. The
  /// interval must be above zero even then, or it would seem to grow whenever the other kinds shrank.
  bool is_beyond_noise(double plain_risk, double paced_risk, const Pace& pace, Index kind) const {
    return change.interval->low > 0 &&
           (shift.chance() < plain_risk || chance_at(pace.without(kind)) < paced_risk);
  }

  /// The chance of its shift when each run's pace is taken out, or 1 if that cannot be done.
  double chance_at(const std::optional<Readings>& pace) const {
    if (!pace || !are_positive(times)) return 1;
    Readings relative = logarithms_of(times);
    for (std::size_t side = 0; side < 2; ++side) {
      if (relative[side].size() != (*pace)[side].size()) return 1;
      for (std::size_t run = 0; run < relative[side].size(); ++run) relative[side][run] -= (*pace)[side][run];
    }
    return Shift::without_outliers(std::move(relative)).chance();
  }

  Readings times;
};

struct MeasuredKind {
  KindComparison row;
  Measured total;
  Measured median;
  Measured p99;
  bool has_tail = true;
};

class Comparer {
 public:
  Comparer(std::span<const Summary> before, std::span<const Summary> after)
      : result_{.before = choose_runs(before),
                .after = choose_runs(after),
                .later_run_failed = has_later_run_failed(before, after),
                .are_complete = std::ranges::all_of(before, &Summary::is_complete) &&
                                std::ranges::all_of(after, &Summary::is_complete)} {
    for (const std::size_t run : result_.before.used) runs_[0].push_back(&before[run]);
    for (const std::size_t run : result_.after.used) runs_[1].push_back(&after[run]);
    result_.is_noise_judged = runs_[0].size() + runs_[1].size() >= Comparison::runs_to_judge_noise;
    for (const std::vector<const Summary*>& side : runs_) {
      for (const Summary* run : side) {
        is_sampled_ = is_sampled_ || run->accounts.one_in > 1;
        has_callbacks_ = has_callbacks_ && records_callbacks(run);
        if (run->accounts.one_in != runs_[0][0]->accounts.one_in) result_.sample_alike = false;
      }
    }
  }

  Comparison compare() && {
    const Measured running = measure(running_times());
    result_.running = running.change;
    std::vector<MeasuredKind> major = measure_kinds();
    prepare_tests(major);
    judge_whole_runs(running);
    judge_kinds(std::move(major));
    compare_regions();
    return std::move(result_);
  }

 private:
  bool is_comparable(OperationKind type) const { return has_callbacks_ || type != OperationKind::CALLBACK; }
  /// Chance decides how many operations of a kind a sample has, so its totals need several runs.
  bool can_judge_totals() const { return result_.is_noise_judged || !is_sampled_; }

  Measured measure(Readings times) { return {estimator_.estimate(times), std::move(times)}; }

  Readings scaled_up(Readings sums) const {
    for (std::size_t side = 0; is_sampled_ && side < 2; ++side) {
      for (std::size_t run = 0; run < sums[side].size(); ++run)
        sums[side][run] *= static_cast<double>(runs_[side][run]->accounts.one_in);
    }
    return sums;
  }

  Readings running_times() const {
    return scaled_up(sums_in(runs_, [this](const Summary& run) {
      double sum = 0;
      for (const KindFigures& kind : run.kinds)
        sum += is_comparable(kind.type) ? kind.time.running.count() : 0;
      return sum;
    }));
  }

  MeasuredKind measure_kind(const ByRun<KindFigures>& rows) {
    MeasuredKind kind{.row = {},
                      .total = measure(scaled_up(
                          sums_in(rows, [](const KindFigures& own) { return own.time.running.count(); }))),
                      .median = measure(times_in(rows, &KindFigures::running_median)),
                      .p99 = measure(times_in(rows, &KindFigures::running_p99))};
    KindComparison& row = kind.row;
    for (const std::vector<const KindFigures*>& side : rows) {
      for (const KindFigures* own : side) {
        if (own == nullptr) continue;
        row.name = own->name;
        row.type = own->type;
        if (own->source) row.source = own->source;
        if (own->count < fewest_for_tail) kind.has_tail = false;
      }
    }
    row.count = mean_counts(scaled_up(sums_in(rows, [](const KindFigures& own) { return own.count; })));
    row.failed = mean_counts(scaled_up(sums_in(rows, [](const KindFigures& own) { return own.failed; })));
    row.total = kind.total.change;
    row.median = kind.median.change;
    row.p99 = kind.p99.change;
    const auto is_major = [](std::optional<TotalDuration> own, std::optional<TotalDuration> all) {
      return own > TotalDuration() && *own >= major_share * *all;
    };
    row.is_major = is_comparable(row.type) && (is_major(row.total.before, result_.running.before) ||
                                               is_major(row.total.after, result_.running.after));
    row.is_new = is_comparable(row.type) && rows[0].empty();
    return kind;
  }

  /// Returns those that can be judged. The others go straight into the result.
  std::vector<MeasuredKind> measure_kinds() {
    std::vector<MeasuredKind> major;
    std::deque<std::vector<KindFigures>> unpacked;
    const auto unpack = [&](const Summary& run) -> const std::vector<KindFigures>& {
      return unpacked.emplace_back(run.kinds.begin(), run.kinds.end());
    };
    for (const ByRun<KindFigures>& rows : match_rows(runs_, unpack, &KindFigures::type)) {
      MeasuredKind kind = measure_kind(rows);
      if (kind.row.is_major && kind.row.total.percent) {
        major.push_back(std::move(kind));
      } else {
        result_.kinds.push_back(std::move(kind.row));
      }
    }
    return major;
  }

  void prepare_tests(const std::vector<MeasuredKind>& major) {
    double tests = 3;  // Those of the whole run against the pace.
    for (Index place = 0; place < major.size(); ++place) {
      if (are_positive(major[place].total.times)) pace_.add(place, major[place].total.times);
      tests += 2 * (major[place].has_tail ? 3 : 2);
    }
    risk_ = risk_for_the_rest / tests;
  }

  /// With too few runs to judge the noise, a growth of less than `least` is put down to it.
  Change judged(const Measured& figure, double plain_risk, Index place, TotalDuration least) const {
    Change change = figure.change;
    if (!change.percent) return change;
    const bool grew = figure.has_enough_runs() ? figure.is_beyond_noise(plain_risk, risk_, pace_, place)
                                               : figure.is_always_higher() && growth_of(change) >= least;
    change.verdict = grew ? Change::GREW : Change::UNPROVEN;
    return change;
  }

  TotalDuration least_growth() const { return major_share * *result_.running.before; }

  void judge_whole_runs(const Measured& running) {
    const Measured elapsed = measure(sums_in(runs_, [](const Summary& run) { return run.elapsed.count(); }));
    result_.elapsed = judged(elapsed, risk_for_run_figure, none, {});
    result_.lifetime =
        judged(measure(times_in(runs_, &Summary::lifetime)), risk_for_run_figure, none, lifetime_jitter);
    if (can_judge_totals()) result_.running = judged(running, risk_for_run_figure, none, least_growth());
  }

  void judge_kinds(std::vector<MeasuredKind> major) {
    for (Index place = 0; place < major.size(); ++place) {
      MeasuredKind& kind = major[place];
      if (can_judge_totals()) kind.row.total = judged(kind.total, risk_, place, least_growth());
      if (kind.median.has_enough_runs() || !result_.is_noise_judged) {
        const double operations = std::max(kind.row.count.after.value_or(0), 1.0);
        kind.row.median = judged(kind.median, risk_, place, least_growth() / operations);
      }
      // Tails vary too much to be judged without knowing the noise.
      if (kind.has_tail && kind.p99.has_enough_runs()) kind.row.p99 = judged(kind.p99, risk_, place, {});
      result_.kinds.push_back(std::move(kind.row));
    }
    sort_by_difference(result_.kinds, &KindComparison::total);
  }

  void compare_regions() {
    for (const ByRun<RegionFigures>& rows : match_rows(runs_, &Summary::regions, &RegionFigures::place)) {
      const RegionFigures& any = **std::ranges::find_if(
          rows[rows[0].empty() ? 1 : 0], [](const RegionFigures* own) { return own != nullptr; });
      const auto change = [&](TotalDuration RegionFigures::*time) {
        return measure(sums_in(rows, [time](const RegionFigures& own) { return (own.*time).count(); }))
            .change;
      };
      result_.regions.push_back(
          {any.name, any.place,
           mean_counts(sums_in(rows, [](const RegionFigures& own) { return own.calls; })),
           change(&RegionFigures::inclusive), change(&RegionFigures::exclusive)});
    }
    sort_by_difference(result_.regions, &RegionComparison::exclusive);
  }

  Comparison result_;
  ByRun<Summary> runs_;
  bool is_sampled_ = false;
  bool has_callbacks_ = true;  ///< Every run would have recorded them.
  ChangeEstimator estimator_;
  Pace pace_;        ///< Its kinds are places among the major ones.
  double risk_ = 0;  ///< Each test's part of `risk_for_the_rest`.
};

std::vector<Slowdown> changes_over(const Comparison& comparison, double percent, Change::Verdict verdict) {
  std::vector<Slowdown> found;
  const auto consider = [&](Slowdown::Figure figure, std::optional<Index> kind, const Change& change) {
    if (change.verdict == verdict && change.percent > percent) found.push_back({figure, kind, change});
  };
  consider(Slowdown::ELAPSED, {}, comparison.elapsed);
  consider(Slowdown::LIFETIME, {}, comparison.lifetime);
  consider(Slowdown::RUNNING, {}, comparison.running);
  for (Index row = 0; row < comparison.kinds.size(); ++row) {
    consider(Slowdown::TOTAL, row, comparison.kinds[row].total);
    consider(Slowdown::MEDIAN, row, comparison.kinds[row].median);
    consider(Slowdown::P99, row, comparison.kinds[row].p99);
  }
  return found;
}

}  // namespace

Comparison compare(std::span<const Summary> before, std::span<const Summary> after) {
  return Comparer(before, after).compare();
}

std::vector<Slowdown> Comparison::slowdowns_over(double percent) const {
  return changes_over(*this, percent, Change::GREW);
}

std::vector<Slowdown> Comparison::doubts_over(double percent) const {
  return changes_over(*this, percent, Change::UNPROVEN);
}

}  // namespace debrief::analysis

// Comparing runs.
#include <iomanip>
#include <iostream>

#include "analysis/noise_model.h"
#include "analysis/rows.h"

namespace {

using MadeUpRuns = std::vector<analysis::Summary>;

analysis::KindFigures made_up_kind(const std::string& name, std::uint64_t count, Duration each) {
  return {.name = name,
          .count = count,
          .time = {.running = static_cast<double>(count) * each},
          .running_median = each,
          .running_p99 = 2 * each};
}

/// A run of about a second, whose kinds can still be changed.
struct Draft {
  std::optional<Duration> lifetime = 1010ms;
  analysis::Accounts accounts;
  std::vector<analysis::RegionFigures> regions;
  std::vector<analysis::KindFigures> kinds{made_up_kind("main", 900, 1ms), made_up_kind("side", 100, 1ms),
                                           made_up_kind("tiny", 100, 1us)};
};

/// Each is 0.2% slower than the last. `edit` changes each before that.
template <class Edit>
MadeUpRuns made_up_runs(std::size_t count, Edit edit) {
  MadeUpRuns runs(count);
  for (Timestamp pace = 1000; analysis::Summary & run : runs) {
    Draft draft;
    edit(draft);
    run.elapsed = 1s;
    run.lifetime = draft.lifetime;
    run.accounts = draft.accounts;
    run.regions = draft.regions;
    const auto slow = [pace](auto& time) { time = time * pace / 1000; };
    slow(run.elapsed);
    if (run.lifetime) slow(*run.lifetime);
    for (analysis::KindFigures& kind : draft.kinds) {
      slow(kind.time.running);
      slow(*kind.running_median);
      slow(*kind.running_p99);
      run.kinds.push_back(kind);
    }
    pace += 2;
  }
  return runs;
}

MadeUpRuns made_up_runs(std::size_t count) {
  return made_up_runs(count, [](Draft&) {});
}

/// The slowdowns over 10%, as in "elapsed, main total".
std::string slowdowns_between(const MadeUpRuns& before, const MadeUpRuns& after) {
  constexpr std::array figures{"elapsed", "lifetime", "running", "total", "median", "p99"};
  const analysis::Comparison comparison = analysis::compare(before, after);
  std::string text;
  for (const analysis::Slowdown& slowdown : comparison.slowdowns_over(10)) {
    if (!text.empty()) text += ", ";
    if (slowdown.kind) text += comparison.kinds.at(*slowdown.kind).name + " ";
    text += figures.at(slowdown.figure);
  }
  return text;
}

MadeUpRuns runs_lasting(std::initializer_list<Timestamp> milliseconds) {
  MadeUpRuns runs;
  for (const Timestamp each : milliseconds) runs.emplace_back().elapsed = Duration(each * ms);
  return runs;
}

constexpr NoiseLevel quiet_machine{"quiet", 0.01, 0.01, 0.02, 0.02};
constexpr NoiseLevel ordinary_machine{"ordinary", 0.02, 0.015, 0.04, 0.05};
constexpr NoiseLevel busy_machine{"busy", 0.03, 0.02, 0.06, 0.05};
constexpr NoiseLevel noisy_machine{"noisy", 0.05, 0.03, 0.1, 0.05};
constexpr NoiseLevel wild_machine{"wild", 0.15, 0.1, 0.3, 0.1};

}  // namespace

TEST_CASE("a comparison finds slowdowns in the run time and in the major kinds") {
  const auto run = [](Timestamp main_time, const std::string& other) {
    Script script;
    script.add({.name = "main", .end = main_time});
    script.add({.name = "tiny", .cpu = 1, .end = main_time / 500});
    script.add({.name = other, .cpu = 1, .start = 500, .end = 600});
    analysis::Summary summary = analysis::summarize(*analysis::load_profile(script.finish()));
    summary.lifetime = 2s;
    return summary;
  };
  const MadeUpRuns before{run(1000, "old")};
  const MadeUpRuns after{run(1500, "new")};
  CHECK(slowdowns_between(before, after) == "elapsed, running, main total, main median");
  const analysis::Comparison comparison = analysis::compare(before[0], after[0]);
  CHECK((comparison.elapsed.percent == 50 && !comparison.elapsed.interval && !comparison.is_noise_judged));
  const analysis::KindComparison added = row_named(comparison.kinds, "new");
  CHECK((added.is_new && !added.total.before && added.total.after == 100ms && !added.median.percent));
  CHECK(row_named(comparison.kinds, "tiny").median.percent == 50);
  CHECK(comparison.slowdowns_over(49).size() == 3);
  CHECK(comparison.slowdowns_over(50).empty());
  CHECK_THROWS_AS(analysis::compare(before, MadeUpRuns()), std::invalid_argument);
}

TEST_CASE("a comparison sees each way of being slower, with any numbers of runs") {
  const auto counts =
      GENERATE(values<std::pair<std::size_t, std::size_t>>({{1, 1}, {2, 2}, {5, 1}, {3, 8}, {5, 5}}));
  CAPTURE(counts.first, counts.second);
  const auto after = [&](auto edit) {
    return slowdowns_between(made_up_runs(counts.first), made_up_runs(counts.second, edit));
  };
  CHECK(after([](Draft&) {}).empty());
  CHECK(after([](Draft& run) { run.lifetime = 2s; }) == "lifetime");
  CHECK(after([](Draft& run) { run.kinds[1] = made_up_kind("side", 160, 1ms); }) == "side total");
  CHECK(after([](Draft& run) { run.kinds[1] = made_up_kind("side", 260, 1ms); }) == "running, side total");
  CHECK(after([](Draft& run) { run.kinds[1].running_median = 2ms; }) == "side median");
  CHECK(after([](Draft& run) { run.kinds[1].running_p99 = 4ms; }) ==
        (counts.first + counts.second >= 6 ? "side p99" : ""));
  CHECK(after([](Draft& run) { run.kinds.push_back(made_up_kind("extra", 1, 200ms)); }) == "running");
  CHECK(after([](Draft& run) { run.kinds[0].name = "renamed"; }).empty());
  CHECK(after([](Draft& run) { run.kinds[2] = made_up_kind("tiny", 100, 50us); }).empty());
  CHECK(after([](Draft& run) { run.kinds[0] = made_up_kind("main", 900, 100us); }).empty());
}

TEST_CASE("with one run a side, what costs next to nothing is no slowdown") {
  const auto run = [](Duration lifetime, Duration side) {
    return made_up_runs(1, [&](Draft& each) {
      each.lifetime = lifetime;
      each.kinds[1] = made_up_kind("side", 20, side);
    });
  };
  CHECK(slowdowns_between(run(10ms, 1ms), run(20ms, 1200us)).empty());
  CHECK(analysis::compare(run(10ms, 1ms), run(20ms, 1200us)).doubts_over(10).size() == 3);
  CHECK(slowdowns_between(runs_lasting({100, 130}), runs_lasting({125, 150})).empty());
}

TEST_CASE("a change has Student's interval, and is no slowdown if noise explains it") {
  const analysis::Comparison comparison =
      analysis::compare(runs_lasting({100, 200, 400}), runs_lasting({200, 400, 800}));
  const analysis::Change& change = comparison.elapsed;
  CHECK((change.before == 200ms && change.after == 400ms && change.percent == 100));
  // The error is √(2/3) doublings, and the quantile for four degrees of freedom is 2.7764.
  CHECK(std::abs(change.interval.value().low - -58.446) < 0.01);
  CHECK(std::abs(change.interval.value().high - 862.61) < 0.01);
  CHECK(comparison.slowdowns_over(10).empty());
  CHECK(comparison.doubts_over(10).size() == 1);
}

TEST_CASE("a few outliers neither make a slowdown nor hide one") {
  const MadeUpRuns steady = runs_lasting({100, 101, 99, 100, 102});
  CHECK(slowdowns_between(steady, runs_lasting({100, 300, 99, 290, 101})).empty());
  CHECK(slowdowns_between(steady, runs_lasting({120, 300, 119, 122, 121})) == "elapsed");
  const analysis::Change change =
      analysis::compare(runs_lasting({100, 101, 250, 99, 260}), runs_lasting({120, 121, 119, 120, 122}))
          .elapsed;
  CHECK((change.outliers == 2 && change.verdict == analysis::Change::GREW));
}

TEST_CASE("a kind that only some runs have counts as zero in the others") {
  const MadeUpRuns before = made_up_runs(5, [is_first = true](Draft& run) mutable {
    if (std::exchange(is_first, false)) run.kinds.erase(run.kinds.begin() + 1);
  });
  const analysis::KindComparison side = row_named(analysis::compare(before, made_up_runs(5)).kinds, "side");
  CHECK((side.count.before == 80 && side.total.before == 80400us && !side.is_new));
  CHECK((side.total.verdict == analysis::Change::UNPROVEN && side.median.percent < 1));
}

TEST_CASE("what an old recording lacks is no slowdown") {
  const MadeUpRuns with_callback = made_up_runs(5, [](Draft& run) {
    run.kinds.push_back(made_up_kind("reply", 500, 1ms));
    run.kinds.back().type = OperationKind::CALLBACK;
  });
  const MadeUpRuns old = made_up_runs(5, [](Draft& run) { run.lifetime.reset(); });
  CHECK(slowdowns_between(old, with_callback).empty());
  CHECK_FALSE(row_named(analysis::compare(old, with_callback).kinds, "reply").is_new);
  CHECK(slowdowns_between(made_up_runs(5), with_callback) == "running");
}

TEST_CASE("a sample is scaled up, and its totals are judged only against noise") {
  const auto sampled = [](std::size_t runs, std::uint64_t count) {
    return made_up_runs(runs, [count](Draft& run) {
      run.accounts.one_in = 10;
      run.kinds = {made_up_kind("main", count, 1ms), made_up_kind("side", 10, 1ms)};
    });
  };
  CHECK(slowdowns_between(sampled(5, 90), made_up_runs(5)).empty());
  CHECK_FALSE(analysis::compare(sampled(5, 90), made_up_runs(5)).sample_alike);
  CHECK(slowdowns_between(sampled(5, 90), sampled(5, 120)) == "running, main total");
  CHECK(slowdowns_between(sampled(1, 90), sampled(1, 120)).empty());
}

TEST_CASE("failures count against the later runs only beyond the most of any earlier run") {
  MadeUpRuns before = made_up_runs(3);
  MadeUpRuns after = made_up_runs(3);
  before[1].failed = 2;
  after[2].failed = 2;
  CHECK_FALSE(analysis::compare(before, after).later_run_failed);
  after[2].failed = 3;
  CHECK(analysis::compare(before, after).later_run_failed);
}

TEST_CASE("regions are compared, and not judged") {
  const auto with_region = [](Duration time) {
    return made_up_runs(5, [time](Draft& run) {
      run.regions.push_back({{.groups = "", .calls = 3, .inclusive = 2 * time, .exclusive = time}, "read"});
    });
  };
  const analysis::Comparison comparison = analysis::compare(with_region(100ms), with_region(150ms));
  const analysis::RegionComparison read = row_named(comparison.regions, "read");
  CHECK((read.calls.after == 3 && read.exclusive.percent == 50 && read.inclusive.after == 300ms));
  CHECK(comparison.slowdowns_over(0).empty());
  CHECK_FALSE(analysis::compare(made_up_runs(1), with_region(1ms)).regions.at(0).calls.before);
}

TEST_CASE("five runs a side raise at most 1 false alarm in 100") {
  const NoiseLevel level = GENERATE(ordinary_machine, noisy_machine, wild_machine);
  CAPTURE(level.name);
  CHECK(NoiseModel(level).alarms(Planted::NOTHING, 300) <= 3);
}

TEST_CASE("five runs a side catch 95 of 100 slowdowns of twice the threshold") {
  const Planted planted = GENERATE(Planted::EVERYTHING, Planted::ONE_KIND, Planted::MORE_OPERATIONS,
                                   Planted::SET_UP, Planted::NEW_KIND);
  CAPTURE(planted);
  CHECK(NoiseModel(ordinary_machine).alarms(planted, 100) >= 95);
}

// It prints the table in docs/comparing.md.
TEST_CASE("the rates of a comparison, from many trials", "[.comparison-rates]") {
  constexpr int trials = 10000;
  for (const NoiseLevel& level :
       {quiet_machine, ordinary_machine, busy_machine, noisy_machine, wild_machine}) {
    NoiseModel model(level);
    const auto rate = [&](Planted planted, double percent = NoiseModel::threshold) {
      const double share = 100.0 * model.alarms(planted, trials, percent) / trials;
      std::cout << " | " << std::fixed << std::setprecision(1) << share << '%';
      return share;
    };
    std::cout << "| " << level.name;
    CHECK(rate(Planted::NOTHING) <= 1);
    CHECK(rate(Planted::NOTHING, 0) <= 1);
    for (const Planted planted :
         {Planted::OTHERS_FASTER, Planted::EVERYTHING, Planted::ONE_KIND, Planted::MORE_OPERATIONS,
          Planted::SET_UP, Planted::NEW_KIND, Planted::TAIL})
      rate(planted);
    std::cout << " |\n";
  }
}

// The costs here are formulas with seeded noise. `./dev bench` and `./dev run adapt` use real kernels.
#include <debrief/profiling/cost_model.h>

#include <algorithm>
#include <deque>
#include <random>
#include <thread>

#include "responses_to_learn.h"
#include "support/catch.h"
#include "support/scratch.h"

using namespace debrief;
using namespace std::chrono_literals;

namespace {

using CostFormula = double (*)(double size);

double sort_cost(double size) { return 300 + 4 * size * std::log2(size); }
double cached_cost(double size) { return 100 + size * (size > 30'000 ? 3 : 1); }
double cubic_cost(double size) { return 200 + size * size * size / 1000; }

/// Noise of 5%, and one time in twenty is up to a hundred times too long.
class NoisyMachine {
 public:
  explicit NoisyMachine(unsigned seed) : random_(seed) {}

  double size(double least = 100, double most = 1e6) { return least * std::pow(most / least, uniform()); }
  Duration time(double cost) {
    const double outlier = uniform() < 0.05 ? std::pow(100, uniform()) : 1;
    return Duration(std::llround(cost * outlier * std::lognormal_distribution<double>(0, 0.05)(random_)));
  }
  void teach(CostModel& model, CostFormula cost, int samples, double factor = 1, double most = 1e6) {
    for (int i = 0; i < samples; ++i) {
      const double each = size(100, most);
      model.add("kernel", each, time(factor * cost(each)));
    }
  }
  /// At the median, on sizes that it has not seen.
  double error(const CostModel& model, CostFormula cost, double factor = 1, double least = 100,
               double most = 1e6) {
    std::vector<double> errors(101);
    for (double& each : errors) {
      const double at = size(least, most);
      const std::optional<CostEstimate> estimate = model.predict("kernel", at);
      each =
          estimate ? std::abs(static_cast<double>(estimate->duration.count()) / (factor * cost(at)) - 1) : 1;
    }
    std::ranges::sort(errors);
    return errors[50];
  }

 private:
  double uniform() { return std::uniform_real_distribution<double>()(random_); }

  std::mt19937_64 random_;
};

/// The time of `rounds` chosen launches over that of the best choices. A response comes `delay` launches
/// late.
double regret_of(std::span<const CostFormula> costs, NoisyMachine& machine, int rounds, std::size_t delay,
                 double least, double most) {
  const std::vector<std::string> names{"a", "b", "c"};
  CostModel model;
  std::deque<std::pair<std::size_t, double>> in_flight;
  double spent = 0;
  double best = 0;
  for (int round = 0; round < rounds; ++round) {
    const double size = machine.size(least, most);
    const std::size_t chosen = model.choose(std::span(names).first(costs.size()), size);
    spent += costs[chosen](size);
    best += std::ranges::min(costs, {}, [size](CostFormula cost) { return cost(size); })(size);
    for (in_flight.emplace_back(chosen, size); in_flight.size() > delay; in_flight.pop_front()) {
      const auto [which, its_size] = in_flight.front();
      model.add(names[which], its_size, machine.time(costs[which](its_size)));
    }
  }
  return spent / best;
}

}  // namespace

TEST_CASE("a cost model says that it does not know yet") {
  CostModel model;
  model.add("kernel", 1000, 5us);
  model.add("kernel", 1000, 5us);
  CHECK(!model.predict("kernel", 1000));
  model.add("kernel", 1000, 5us);
  CHECK(model.predict("kernel", 1000)->duration == 5us);
  CHECK(!model.predict("kernel", 100'000));  // One size says nothing about the others.
  CHECK(!model.predict("kernel"));
  CHECK(!model.predict("other", 1000));
  CHECK(!model.predict({"kernel", ProcessorKind::GPU}, 1000));
  CHECK(!model.predict("kernel", std::nan("")));
  CHECK(!model.predict("kernel", HUGE_VAL));
}

TEST_CASE("a cost model is within a tenth after 30 samples, and follows a threefold change within 50") {
  for (const CostFormula cost : {sort_cost, cached_cost, cubic_cost}) {
    for (unsigned seed = 1; seed <= 20; ++seed) {
      CAPTURE(seed, cost(1000));
      NoisyMachine machine(seed);
      CostModel model;
      machine.teach(model, cost, 30);
      CHECK(machine.error(model, cost) < 0.1);
      machine.teach(model, cost, seed % 2 == 0 ? 300 : 0);
      machine.teach(model, cost, 50, 3);
      CHECK(machine.error(model, cost, 3) < 0.1);
      machine.teach(model, cost, 50);
      CHECK(machine.error(model, cost) < 0.1);
    }
  }
}

TEST_CASE("a cost model extrapolates, with growing uncertainty, and its interval holds most times") {
  NoisyMachine machine(1);
  CostModel model;
  machine.teach(model, sort_cost, 200, 1, 1e5);
  CHECK(machine.error(model, sort_cost, 1, 1e5, 1e6) < 0.1);
  CHECK(model.predict("kernel", 1e6)->uncertainty > 2 * model.predict("kernel", 1e4)->uncertainty);
  CHECK(!model.predict("kernel", 1e18));
  int inside = 0;
  for (int i = 0; i < 1000; ++i) {
    const double size = machine.size(100, 1e5);
    const CostEstimate estimate = model.predict("kernel", size).value();
    const Duration time = machine.time(sort_cost(size));
    inside += estimate.low() <= time && time <= estimate.high() ? 1 : 0;
    REQUIRE(estimate.uncertainty < 0.25);
  }
  CHECK(inside > 850);
}

TEST_CASE("a cost model learns from responses: by processor, without waits or failures, and for transfers") {
  const MemoryId host = MemoryId::make(0, MemoryKind::SYSTEM, 0);
  const MemoryId device = MemoryId::make(0, MemoryKind::GPU, 0);
  const CostModel model;
  for (std::size_t i = 1; i <= 20; ++i) {
    MadeUp{.length = 4000, .blocked = 90'000, .tags = {.size = 10}}.give_to(model);
    MadeUp{.length = 1, .fails = true, .tags = {.size = 10}}.give_to(model);
    MadeUp{.length = 700, .tags = {.size = 10}, .processor = ProcessorKind::GPU}.give_to(model);
    MadeUp{.length = 50}.give_to(model);
    MadeUp{.length = static_cast<Timestamp>(i * i * 100), .moved = {{host, device, i * i * 1000}}}.give_to(
        model);
  }
  CHECK(model.predict("task", 10)->duration == 4000ns);
  CHECK(model.predict({"task", ProcessorKind::GPU}, 10)->duration == 700ns);
  CHECK(model.predict("task")->duration == 50ns);
  CHECK(std::abs(model.predict_transfer(host, device, 123'450)->duration.count() - 12'345) < 10);
  CHECK(!model.predict_transfer(device, host, 123'450));
}

TEST_CASE(
    "choosing comes within a twentieth of the best choices, with a variant that is ruinous at large sizes") {
  constexpr CostFormula quadratic = [](double size) { return size * size / 4; };
  constexpr CostFormula linear = [](double size) { return 20'000 + 9 * size; };
  const std::vector<std::vector<CostFormula>> lists{{sort_cost, quadratic, linear},
                                                    {linear, sort_cost, quadratic}};
  for (const auto& costs : lists) {
    for (unsigned seed = 1; seed <= 4; ++seed) {
      CAPTURE(seed, costs[0](1));
      NoisyMachine machine(seed);
      CHECK(regret_of(costs, machine, 20'000, seed % 2 == 0 ? 0 : 8, 4, 1e6) < 1.05);
      CHECK(regret_of(costs, machine, 10'000, seed % 2 == 0 ? 0 : 8, 30, 3000) < 1.05);
    }
  }
}

TEST_CASE("trials in flight count, and a cancelled one is made again") {
  CostModel model;
  std::array<int, 3> counts{};
  for (int i = 0; i < 100; ++i) ++counts.at(model.choose({"a", "b", "c"}, 50));
  CHECK(counts == std::array{94, 3, 3});

  for (int i = 0; i < 5; ++i) model.add("known", 50, 1ms);
  const auto trials = [&] {
    std::size_t count = 0;
    for (int i = 0; i < 100; ++i) count += model.choose({"known", "new"}, 50);
    return count;
  };
  CHECK(trials() == 3);
  {
    const Profiled never_called(model, "new", CostModel::requests(), [] {}, {.size = 50});
  }
  CHECK(trials() == 1);
  CHECK_THROWS_AS(model.choose(std::span<const Variant>()), UsageError);
}

TEST_CASE("choosing notices that a variant has become the faster, and avoids one that fails") {
  CostModel model;
  const auto run = [&](Timestamp other_length, bool other_fails, int rounds) {
    int others = 0;
    for (int i = 0; i < rounds; ++i) {
      const bool is_other = model.choose({"usual", "other"}) == 1;
      others += is_other ? 1 : 0;
      (is_other ? MadeUp{.name = "other", .length = other_length, .fails = other_fails}
                : MadeUp{.name = "usual"})
          .give_to(model);
    }
    return others;
  };
  CHECK(run(2000, false, 1000) <= 10);
  run(500, false, 1500);
  CHECK(run(500, false, 200) >= 195);
  CHECK(run(500, true, 500) == 3);
}

TEST_CASE("a saved cost model predicts as it did, and bad files are refused in one line") {
  const Scratch folder;
  const std::string path = folder / "model.json";
  NoisyMachine machine(1);
  CostModel model;
  machine.teach(model, sort_cost, 500);
  for (int i = 0; i < 3; ++i) model.add({"odd\xff", ProcessorKind::IO}, 0, 7us);
  model.save(path);
  CostModel later;
  later.load(path);
  CHECK(machine.error(later, sort_cost) < 0.05);
  CHECK(later.predict({"odd\xff", ProcessorKind::IO})->duration == 7us);

  const std::string whole = read_file(path);
  const std::vector<std::pair<std::string, std::string>> bad{
      {whole.substr(0, whole.size() - 9), "cut off"},
      {"", "not JSON"},
      {"\x7f"
       "ELF\n\n",
       "not JSON"},
      {R"({"debrief_tuner_history": 1, "phases": []})", "other JSON"},
      {R"({"debrief_cost_model": 2})", "newer Debrief"},
      {R"({"debrief_cost_model": 1, "curves": [{}]})", "missing"},
      {R"({"debrief_cost_model": 1, "curves": [{"task": "a", "processor": "cpu", "has_size": true, "noise": 0, "samples": [[1, -1]]}]})",
       "out of range"}};
  CostModel untouched;
  for (const auto& [text, cause] : bad) {
    write_file(path, text);
    CHECK_THROWS_WITH(untouched.load(path), mentions(cause) && !mentions("\n"));
  }
  CHECK(!untouched.predict("kernel", 1000));
  CHECK_THROWS_AS(untouched.load(folder / "missing"), UsageError);
  CHECK_THROWS_AS(model.save(folder / "missing/model.json"), UsageError);
}

TEST_CASE("a cost model of format 1 opens") {
  CostModel model;
  model.load(DEBRIEF_SOURCES "/tests/kept/cost-model-1.json");
  CHECK(std::abs(model.predict("sort", 3000)->duration.count() - 30'000) < 10);
  CHECK(model
            .predict_transfer(MemoryId::make(0, MemoryKind::SYSTEM, 0), MemoryId::make(0, MemoryKind::GPU, 0),
                              4096)
            ->duration == 900ns);
}

TEST_CASE("a cost model is seeded from a recording") {
  const Scratch folder;
  {
    Recorder recorder(folder / "run.debrief");
    for (Timestamp size = 10; size < 1000; size += 30)
      MadeUp{.length = 100 * size, .tags = {.size = static_cast<double>(size)}}.answer(recorder,
                                                                                       Recorder::requests());
  }
  CostModel model;
  model.add_recording(folder / "run.debrief");
  CHECK(std::abs(model.predict("task", 555)->duration.count() - 55'500) < 50);
}

TEST_CASE("a cost model is read while other threads teach it new kinds") {
  CostModel model;
  std::atomic<int> wrong{0};
  {
    const std::jthread reader([&](const std::stop_token& stop) {
      for (int i = 0; !stop.stop_requested(); i = (i + 1) % 50) {
        if (const auto estimate = model.predict(std::to_string(i), 8);
            estimate && estimate->duration != Duration(100 + i))
          ++wrong;
      }
    });
    for (int i = 0; i < 500; ++i) model.add(std::to_string(i % 50), 8, Duration(100 + i % 50));
  }
  CHECK(wrong == 0);
  CHECK(model.predict("49", 8)->duration == 149ns);
}

#include <debrief/profiling.h>

#include <cmath>
#include <set>

#include "support/catch.h"
#include "support/scratch.h"

using namespace debrief;
using namespace std::chrono_literals;

namespace {

/// A loop of 2^20 steps of 1 µs on 64 processors, with 20 µs for each task.
MeterReading loop_with(int grain) {
  const double tasks = std::ceil((1 << 20) / static_cast<double>(grain));
  const double time = std::ceil(tasks / 64) * (grain + 20);
  const auto each = [](double all) { return Duration(std::llround(1000 * all / 64)); };
  return {ProcessorId::make(0, ProcessorKind::CPU, 0), each(64 * time - tasks * (grain + 20)),
          each(20 * tasks), each(tasks * grain)};
}

Knob grain_from(int start) { return {"grain", 1, 1 << 20, start, Knob::COARSER_TASKS, 64}; }

void run_phase(Tuner& tuner) {
  const MeterReading reading = loop_with(tuner.value("grain"));
  tuner.advance(reading.traced(), {{reading}});
}

/// Returns the number of phases.
std::size_t converge(Tuner& tuner, const std::function<void(Tuner&)>& phase = run_phase) {
  while (!tuner.has_converged() && tuner.history().size() < 1000) phase(tuner);
  return tuner.history().size();
}

void run_bowl(Tuner& tuner) {
  tuner.advance(1us * (10 + 50 * std::abs(tuner.value("x") + 7) + 50 * std::abs(tuner.value("y") - 3)));
}

}  // namespace

TEST_CASE("an exhaustive search tries each combination once, and then keeps the best") {
  Tuner tuner({{"x", -9, -5, -6}, {"y", 1, 4}, {"fixed", 2, 2}},
              {.search = TunerOptions::EXHAUSTIVE, .repeats = GENERATE(1, 3)});
  CHECK(!tuner.best());
  CHECK(tuner.value("x") == -6);
  const std::size_t phases = converge(tuner, run_bowl);
  std::multiset<KnobValues> tried;
  for (const TunerPhase& phase : tuner.history()) tried.insert(phase.values);
  CHECK(std::set(tried.begin(), tried.end()).size() == 20);
  CHECK(phases == 20 * tried.count(tuner.values()));
  run_bowl(tuner);
  CHECK(tuner.values() == KnobValues{{"x", -7}, {"y", 3}, {"fixed", 2}});
}

TEST_CASE("a steered search comes within 10% of the best in a quarter of the phases") {
  Tuner exhaustive({grain_from(1)}, {.search = TunerOptions::EXHAUSTIVE});
  const std::size_t all_phases = converge(exhaustive);
  Tuner local({grain_from(GENERATE(1, 5, 100, 200000, 1 << 20))});
  while (local.history().size() < all_phases / 4) run_phase(local);
  CHECK(loop_with(local.best()->at("grain")).traced() <= 1.1 * loop_with(exhaustive.value("grain")).traced());
}

TEST_CASE("overhead steers toward coarser tasks and idleness toward finer, whatever the seed") {
  const TunerOptions options{.seed = GENERATE(0U, 1U, 2U, 3U, 4U)};
  const auto goes_up = [&](int start, Knob::Effect effect) {
    Knob knob = grain_from(start);
    knob.effect = effect;
    Tuner tuner({knob}, options);
    run_phase(tuner);
    return tuner.value("grain") > start;
  };
  CHECK(goes_up(50, Knob::COARSER_TASKS));
  CHECK(!goes_up(100000, Knob::COARSER_TASKS));
  CHECK(!goes_up(50, Knob::MORE_TASKS));
}

TEST_CASE("a local search finds the bottom of a bowl without a meter, by a way that its seed fixes") {
  const auto way = [](std::uint64_t seed) {
    Tuner tuner({{"x", -100, 100, 0}, {"y", INT_MIN / 100, 1000, 500}}, {.seed = seed});
    CHECK(converge(tuner, run_bowl) < 150);
    CHECK(tuner.values() == KnobValues{{"x", -7}, {"y", 3}});
    return tuner.history();
  };
  CHECK(way(1) == way(1));
  CHECK(way(1) != way(2));
}

TEST_CASE("a history is saved whole, and a search goes on from it") {
  const Scratch scratch;
  Tuner first({grain_from(1)}, {.search = TunerOptions::EXHAUSTIVE});
  for (int i = 0; i < 10; ++i) run_phase(first);
  first.save(scratch / "history");
  Tuner second({grain_from(1)}, {.search = TunerOptions::EXHAUSTIVE});
  second.load(scratch / "history");
  CHECK(second.history() == first.history());
  CHECK(second.values() == first.values());

  Tuner narrower({{"grain", 1, 3}});
  narrower.load(scratch / "history");
  CHECK(narrower.history().size() == 10);
  CHECK(narrower.best() == KnobValues{{"grain", 3}});
  CHECK_REFUSED(first.save(scratch / "no/such/place"), UsageError, "No such file");
}

TEST_CASE("a history of format 1 opens whole, also as an editor leaves it") {
  const Scratch scratch;
  const std::string kept = read_file(DEBRIEF_SOURCES "/tests/kept/history-1.json");
  std::string edited = "\xEF\xBB\xBF";
  for (const char letter : kept) edited += letter == '\n' ? "\r\n\t" : std::string(1, letter);
  write_file(scratch / "history", GENERATE(false, true) ? edited : kept);
  Tuner tuner({{"grain", 1, 100}, {"shift", -5, 5}});
  tuner.load(scratch / "history");
  CHECK(tuner.history() == std::vector<TunerPhase>{{{{"grain", 1}, {"shift", -1}}, 900ms, 0.125, 0.5},
                                                   {{{"grain", 26}, {"shift", -1}}, 40ms}});
}

TEST_CASE("a history's whole numbers may be written with a point or an exponent") {
  const Scratch scratch;
  write_file(scratch / "history", R"({"debrief_tuner_history": 1.0, "phases": [
      {"values": {"x": 2.0}, "time_ns": 1199000.0}, {"values": {"x": -3e0}, "time_ns": 1.2e6}]})");
  Tuner tuner({{"x", -9, 9}});
  tuner.load(scratch / "history");
  CHECK(tuner.history() == std::vector<TunerPhase>{{{{"x", 2}}, 1199us}, {{{"x", -3}}, 1200us}});
}

TEST_CASE("a bad history is refused with the cause, and changes nothing") {
  const Scratch scratch;
  Tuner tuner({{"x", 0, 9}});
  const auto load = [&](const std::string& second_phase) {
    write_file(scratch / "bad",
               R"({"debrief_tuner_history": 1, "phases": [{"values": {"x": 1}, "time_ns": 5}, )" +
                   second_phase + "]}");
    tuner.load(scratch / "bad");
  };
  CHECK_REFUSED(tuner.load(scratch / "missing"), UsageError, "No such file");
  CHECK_REFUSED(tuner.load(scratch / "."), UsageError, "directory");
  CHECK_REFUSED(load("{"), DecodeError, "parse error");
  CHECK_REFUSED(load(R"({"values": {"x": 1.5}, "time_ns": 5})"), DecodeError, "\"x\" is not a whole number");
  CHECK_REFUSED(load(R"({"values": {"x": 1}, "time_ns": -5})"), DecodeError, "time_ns");
  CHECK_REFUSED(load(R"({"values": {"x": 1}, "time_ns": 5, "idle_ratio": 7})"), DecodeError, "idle_ratio");
  CHECK_REFUSED(load(R"({"values": {"y": 1}, "time_ns": 5})"), UsageError, "other knobs: \"y\"");
  write_file(scratch / "bad", R"({"debrief_tuner_history": 2})");
  CHECK_REFUSED(tuner.load(scratch / "bad"), DecodeError, "newer Debrief");
  CHECK(tuner.history().empty());
}

TEST_CASE("knobs that make no sense are refused") {
  using Knobs = std::vector<Knob>;
  CHECK_REFUSED(Tuner(Knobs{{"x", 2, 1}}), UsageError, "low <= start <= high");
  CHECK_REFUSED(Tuner(Knobs{{"x", 0, 9, {}, Knob::UNKNOWN, 4}}), UsageError, "positive low");
  CHECK_REFUSED(Tuner(Knobs{{"x", 0, 1}, {"x", 0, 1}}), UsageError, "two knobs");
  CHECK_REFUSED(Tuner(Knobs{{"\xff", 0, 1}}), UsageError, "UTF-8");
  CHECK_REFUSED(Tuner(Knobs{{"x", 0, 1}}).value("y"), UsageError, "no knob \"y\"");
  CHECK_REFUSED(Tuner(Knobs{{"x", 0, 1}}).advance(-1s), UsageError, "negative");
}

TEST_CASE("a loaded search goes on where it stood, and only with values that the knobs allow") {
  const Scratch scratch;
  const auto run = [](Tuner& tuner) {
    while (!tuner.has_converged()) tuner.advance(Duration(1000 + 50 * std::abs(tuner.value("size") - 100)));
  };
  Tuner first({{"size", 1, 1024}});
  run(first);
  first.save(scratch / "file");

  Tuner same({{"size", 1, 1024}});
  same.load(scratch / "file");
  CHECK((same.has_converged() && same.values() == first.values()));

  Tuner powers({{.name = "size", .low = 1, .high = 1024, .geometric_steps = 11}});
  powers.load(scratch / "file");
  run(powers);
  CHECK(powers.value("size") == 128);
}

TEST_CASE("a phase that was paused throughout is not the fastest") {
  Meter meter;
  meter.add(ProcessorId::make(0, ProcessorKind::CPU, 0));
  meter.pause();
  meter.reset_all();
  Tuner tuner({{"size", 1, 8}});
  tuner.advance(meter);
  CHECK((tuner.history().empty() && tuner.value("size") == 1));
}

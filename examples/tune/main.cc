// Tunes the grain size of a parallel loop from a bad start, and checks the result against trying every value.
#include <debrief/debrief.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <iostream>

#include "common/arguments.h"
#include "common/times.h"

using namespace debrief;

namespace {

constexpr int grain_steps = 48;

/// Moves particles down a potential, in tasks of at most `grain` each.
class Simulation {
 public:
  Simulation(Runtime& runtime, int size) : runtime_(runtime), positions_(static_cast<std::size_t>(size), 1) {}

  Duration step(int grain) {
    const Timestamp start = Clock::now();
    spawn(positions_, static_cast<std::size_t>(grain));
    runtime_.drain();
    return Duration(Clock::now() - start);
  }

 private:
  void spawn(std::span<double> part, std::size_t grain) {
    runtime_.cpus().spawn("move", [this, part, grain]() mutable {
      for (; part.size() > grain; part = part.first(part.size() / 2))
        spawn(part.subspan(part.size() / 2), grain);
      for (double& position : part) position += 0.01 * std::sin(3 * position) + 0.02;
    });
  }

  Runtime& runtime_;
  std::vector<double> positions_;
};

void search(Tuner& tuner, std::size_t most_phases, Simulation& simulation, Meter& meter) {
  const std::size_t earlier = tuner.history().size();
  for (meter.reset_all(); !tuner.has_converged() && tuner.history().size() - earlier < most_phases;) {
    DEBRIEF_REGION("phase");
    simulation.step(tuner.value("grain"));
    tuner.advance(meter);
  }
}

/// Returns how many times as long a step takes with `grain` as with `other`. One step's time is noisy, so
/// this alternates between the two and takes the median ratio.
double compare(Simulation& simulation, int grain, int other) {
  DEBRIEF_REGION("comparison");
  std::vector<double> ratios(21);
  for (double& ratio : ratios)
    ratio = static_cast<double>(simulation.step(grain).count()) /
            static_cast<double>(simulation.step(other).count());
  std::ranges::sort(ratios);
  return ratios[ratios.size() / 2];
}

}  // namespace

int main(int argc, char** argv) try {
  Runtime runtime(argc, argv, {.meter = true});
  int size = 1 << 19;
  std::string history;
  Arguments arguments(
      "Tunes the grain size of a parallel loop by the meter, and compares that with an exhaustive search.");
  arguments.add_number("--size", size, 1024, 1 << 26, "The number of particles");
  arguments.add_text("--history", history, "A file to go on from, if it exists, and to save the phases in");
  if (const std::optional<int> code = arguments.parse(argc, argv)) return *code;

  Simulation simulation(runtime, size);
  const Knob grain{
      .name = "grain", .low = 4, .high = size, .effect = Knob::COARSER_TASKS, .geometric_steps = grain_steps};
  Tuner exhaustive({grain}, {.search = TunerOptions::EXHAUSTIVE});
  Tuner local({grain});
  if (std::filesystem::exists(history)) local.load(history);
  const std::size_t loaded = local.history().size();
  search(exhaustive, grain_steps, simulation, runtime.meter());
  search(local, exhaustive.history().size() / 4, simulation, runtime.meter());
  if (!history.empty()) local.save(history);

  fmt::print("{:>8}{:>12}{:>8}{:>10}\n", "grain", "time", "idle", "overhead");
  for (const TunerPhase& phase : local.history()) {
    fmt::print("{:>8}{:>12}{:>7.0f}%{:>9.0f}%\n", phase.values.at("grain"), readable(phase.time),
               100 * phase.idle_ratio.value_or(0), 100 * phase.overhead_ratio.value_or(0));
  }
  const int found = local.best().value_or(local.values()).at("grain");
  const int best = exhaustive.value("grain");
  fmt::print("\nlocal search: grain {} after {} phases\nexhaustive search: grain {} after {} phases\n", found,
             local.history().size() - loaded, best, exhaustive.history().size());
  fmt::print("against that, the tuned grain takes {:.2f} times as long, and the starting one {:.2f} times\n",
             compare(simulation, found, best), compare(simulation, grain.low, best));
} catch (const std::exception& error) {
  std::cerr << "debrief-tune: " << error.what() << '\n';
  return 2;
}

#include <debrief/analysis/text.h>

#include <bit>
#include <cmath>

#include "graph/shares.h"
#include "prediction/replay.h"

namespace debrief::analysis {

namespace {

void check_scenario(const Profile& profile, const Scenario& scenario, std::size_t nodes) {
  constexpr std::size_t most_lanes = std::size_t{1} << 20U;
  if (const std::uint32_t cpus = scenario.cpus.value_or(1); cpus != Scenario::unlimited) {
    if (cpus == 0 || cpus > Scenario::most_cpus || cpus * nodes > most_lanes) {
      throw UsageError(
          fmt::format("a prediction needs from 1 to {} CPU processors on each node, and at most {} in all",
                      Scenario::most_cpus, most_lanes));
    }
  }
  for (const auto& [kind, factor] : scenario.faster) {
    if (!(factor >= 1e-6)) throw UsageError(fmt::format("nothing can be {} times as fast", factor));
    if (kind >= profile.kinds.size()) throw UsageError(fmt::format("the profile has no kind {}", kind));
  }
}

/// Whether the processors are taken to lose no time to other threads, whatever those of the recording did.
bool has_own_cores(const Scenario& scenario, std::uint32_t recorded_cpus) {
  return scenario.stays_on_cpu || scenario.cpus.value_or(recorded_cpus) != recorded_cpus;
}

/// What the running time of each operation is multiplied by.
detail::Scales scales_for(const Profile& profile, const Scenario& scenario, bool own_cores) {
  std::vector<float> of_kind(profile.kinds.size(), 1);
  for (const auto& [kind, factor] : scenario.faster) of_kind[kind] = static_cast<float>(1 / factor);
  const auto running_of = [&](Index row) {
    return static_cast<double>(profile.running_time(row).value_or(Duration()).count());
  };

  detail::Scales scales;
  auto off_cpu = profile.off_cpu_times.begin();
  for (Index row = 0; row < profile.operations.size(); ++row) {
    const Index kind = profile.operations[row].kind;
    float scale = of_kind[kind];
    for (; off_cpu != profile.off_cpu_times.end() && off_cpu->operation == row; ++off_cpu) {
      const Duration saved = off_cpu->preempted + (scenario.stays_on_cpu ? off_cpu->asleep : Duration());
      if (own_cores && saved.count() != 0)
        scale *= static_cast<float>(std::max(1 - static_cast<double>(saved.count()) / running_of(row), 0.0));
    }
    if (const auto longest = scenario.longest.find(kind);
        longest != scenario.longest.end() && running_of(row) > 0) {
      scale = std::clamp(static_cast<float>(static_cast<double>(longest->second.count()) / running_of(row)),
                         0.0F, scale);
    }
    scales.push_back(std::bit_cast<std::uint32_t>(scale));
  }
  return scales;
}

}  // namespace

Predictor::Predictor(const Graph& graph) : graph_(graph) {
  if (const std::optional<NoCriticalPath> absence = why_no_critical_path(graph.profile()))
    throw UsageError(fmt::format("nothing can be predicted, since {}", explain(*absence)));
  plan_ = std::make_shared<const detail::LazyPlan>(graph.moments());
  allows_more_cpus_ = !Shares(graph.moments()).divide_much_work();
}

std::uint32_t Predictor::recorded_cpus() const {
  std::size_t most = 0;
  for (const auto& [node, cpus] : detail::cpus_by_node(graph_.profile())) most = std::max(most, cpus.size());
  return static_cast<std::uint32_t>(most);
}

void Predictor::prepare() const { plan_->get(); }

Duration Predictor::predict(const Scenario& scenario) const {
  check_scenario(graph_.profile(), scenario, detail::cpus_by_node(graph_.profile()).size());
  if (!allows_more_cpus_ && scenario.cpus > recorded_cpus()) {
    throw UsageError(
        fmt::format("nothing can be predicted for more than {}, since the program divides its work among as "
                    "many threads as it has, as parallel loops do; record it with more threads",
                    counted(recorded_cpus(), "CPU processor")));
  }
  const bool own_cores = has_own_cores(scenario, recorded_cpus());
  const detail::ReplayPlan& plan = plan_->get();
  const double time = detail::replay(plan, scenario, scales_for(graph_.profile(), scenario, own_cores),
                                     plan.overheads(own_cores));
  return Duration(std::llround(std::min(time, 9e18)));
}

std::vector<ScalingPoint> Predictor::scaling() const {
  const std::uint32_t recorded = std::min(recorded_cpus(), Scenario::most_cpus);
  if (recorded == 0) return {};
  const std::uint32_t most = std::min<std::uint32_t>(
      allows_more_cpus_ ? 1024 : recorded, (1U << 20U) / detail::cpus_by_node(graph_.profile()).size());
  std::vector<ScalingPoint> points{{recorded, predict()}};
  Duration previous = Duration::max();
  for (std::uint32_t cpus = 1; cpus <= most; cpus *= 2) {
    if (cpus != recorded) points.push_back({cpus, predict({.cpus = cpus})});
    const Duration time = cpus != recorded ? points.back().predicted : points.front().predicted;
    if (cpus >= 4 * recorded && time > previous / 100 * 98) break;
    previous = time;
  }
  std::ranges::sort(points, {}, &ScalingPoint::cpus);
  return points;
}

std::vector<KindGain> Predictor::gains(std::size_t most) const {
  const Profile& profile = graph_.profile();
  std::vector<KindGain> kinds(profile.kinds.size());  // Each `gain` is at first the kind's running time.
  for (Index row = 0; row < kinds.size(); ++row) kinds[row].kind = row;
  for_each_running_piece(profile, [&](Index row, Timestamp from, Timestamp to) {
    Duration& running = kinds[profile.operations[row].kind].gain;
    running = std::min(running + Duration(to - from), Duration::max() / 2);
  });
  std::erase_if(kinds, [](const KindGain& each) { return each.gain.count() == 0; });
  std::ranges::stable_sort(kinds, std::greater(), &KindGain::gain);
  kinds.resize(std::min(kinds.size(), most));
  const Duration unchanged = predict();
  for (KindGain& each : kinds)
    each.gain = std::max(unchanged - predict({.faster = {{each.kind, 2.0}}}), Duration());
  std::ranges::stable_sort(kinds, std::greater(), &KindGain::gain);
  return kinds;
}

std::vector<std::string> Predictor::assumptions(const Scenario& scenario) const {
  const Profile& profile = graph_.profile();
  const bool own_cores = has_own_cores(scenario, recorded_cpus());
  const detail::ReplayPlan::Overheads& overheads = plan_->get().overheads(own_cores);
  std::vector<std::string> sentences{
      "the program launches the same operations, and each takes as long as it did unless it is made faster",
      "each processor has a core of its own, and more of them do not slow each other down, as by sharing "
      "memory bandwidth",
      fmt::format(
          "starting an operation costs {}, or {} on a processor that is asleep, judging by the recording",
          duration_text(TotalDuration(overheads.back_to_back)),
          duration_text(TotalDuration(overheads.asleep)))};
  const auto is_bound = [](const Placement& each) {
    return !each.has_all_cpus && !each.processors.empty() &&
           each.processors.front().kind() == ProcessorKind::CPU;
  };
  if (!scenario.unpins && std::ranges::any_of(profile.placements, is_bound))
    sentences.emplace_back(
        "work that was bound to certain processors stays on them, or wraps round if there are fewer");
  if (profile.placements.empty())
    sentences.emplace_back("any task may run on any CPU processor, since the recording does not say");
  TotalDuration asleep{};
  TotalDuration preempted{};
  for (const OffCpuTime& each : profile.off_cpu_times) {
    asleep += each.asleep;
    preempted += each.preempted;
  }
  if (own_cores && 100 * preempted.count() > static_cast<double>(profile.end)) {
    sentences.push_back(fmt::format("tasks are shorter by the {} in which other threads had their cores",
                                    duration_text(preempted)));
  }
  if (!scenario.stays_on_cpu && 20 * asleep.count() > static_cast<double>(profile.end)) {
    sentences.push_back(
        fmt::format("the {} that tasks slept in the kernel stays the same; if that was for a lock, more "
                    "processors would add to it",
                    duration_text(asleep)));
  }
  const detail::DependencyTables& tables = graph_.moments().tables();
  TotalDuration unexplained{};
  for (const detail::DependencyTables::Wait& wait : tables.waits) {
    if (wait.after == detail::kernel_sleep) unexplained += Duration(wait.until - wait.since);
  }
  if (100 * unexplained.count() > static_cast<double>(profile.end)) {
    sentences.push_back(
        fmt::format("the {} that the program's own threads slept while tasks ran stays the same; if they "
                    "waited for those tasks, it would change with them",
                    duration_text(unexplained)));
  }
  if (tables.not_recorded_count != 0)
    sentences.emplace_back("a wait for something that the recording does not show takes as long as it did");
  if (!profile.unfinished.empty())
    sentences.emplace_back("an unfinished operation ends when it was last seen");
  return sentences;
}

}  // namespace debrief::analysis

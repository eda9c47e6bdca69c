#include "findings/suspects.h"

#include <boost/sort/pdqsort/pdqsort.hpp>
#include <span>

namespace debrief::analysis {

Habits::Habits(const Profile& profile, const Summary& summary)
    : profile_(profile), families_(profile.kinds.size()) {
  struct Member {
    Index family;
    Duration median;
    std::uint64_t count;
  };
  std::vector<Member> members;
  members.reserve(summary.kinds.size());
  for (const KindFigures& kind : summary.kinds) {
    if (!kind.running_median) continue;
    members.push_back({profile.kinds[kind.kind].family, *kind.running_median, kind.count});
    Family& family = families_[members.back().family];
    family.count += kind.count;
    family.total += kind.time.running - kind.off_cpu.value_or(TotalDuration());
  }
  // Of several kinds, the median of their medians, weighted by their counts.
  std::ranges::sort(members, {}, [](const Member& each) { return std::pair(each.family, each.median); });
  std::uint64_t below = 0;
  for (Index previous = none; const Member& member : members) {
    if (std::exchange(previous, member.family) != member.family) below = 0;
    Family& family = families_[member.family];
    if (2 * below < family.count) family.median = member.median;
    below += member.count;
  }
  for (const KindFigures& kind : summary.kinds) {
    Family& family = families_[profile.kinds[kind.kind].family];
    for (const KindFigures::Bucket& bucket : kind.histogram)
      family.long_ones += bucket.to > straggler_factor * family.median ? bucket.count : 0;
  }
}

bool Habits::is_straggler(Index operation) const {
  const Family& family = family_of(profile_.operations[operation].kind);
  const TotalDuration least = std::max<TotalDuration>(straggler_factor * family.median, 20 * tiny);
  const bool has_few_long = family.long_ones != 0 && 4 * family.long_ones <= family.count;
  return has_few_long && !family.is_tiny() && profile_.operations[operation].duration() >= least &&
         profile_.running_time(operation) >= least;
}

[[gnu::flatten]] std::map<Index, Launcher> find_launchers(const detail::MomentGraph& graph,
                                                          const CriticalPath& path) {
  const Profile& profile = graph.profile();
  const std::size_t outside = profile.operations.size();
  const auto launcher_of = [&](Index row) -> std::size_t {
    const detail::Actor creator = graph.tables().origins[row].creator;
    const Operation& operation = profile.operations[row];
    const OperationKind type = profile.kinds[operation.kind].type;
    const bool is_launch =
        operation.create != never && type != OperationKind::BARRIER_PHASE && type != OperationKind::CALLBACK;
    return is_launch && creator < detail::kernel_sleep ? std::min<std::size_t>(creator, outside)
                                                       : outside + 1;
  };
  const std::vector<bool> is_on_path = path.operations_on_it(profile);
  constexpr std::uint8_t fewest_launches = 3;
  std::vector<std::uint8_t> counts(outside + 2);  // They stop at `fewest_launches`.
  for (Index row = 0; row < outside; ++row) {
    if (std::uint8_t& count = counts[launcher_of(row)]; count < fewest_launches) ++count;
  }

  std::map<Index, Launcher> launchers;
  for (Index row = 0; row < outside; ++row) {
    const std::size_t launcher = launcher_of(row);
    if (launcher > outside || counts[launcher] < fewest_launches ||
        (launcher < outside && !is_on_path[launcher]))
      continue;
    launchers[launcher < outside ? static_cast<Index>(launcher) : none].launches.push_back(row);
  }
  const auto time_of = [&](Index row) { return profile.operations[row].create; };
  for (auto& [row, launcher] : launchers) {
    std::vector<Index>& launches = launcher.launches;
    boost::sort::pdqsort(launches.begin(), launches.end(),
                         [&](Index one, Index other) { return time_of(one) < time_of(other); });
    std::vector<Timestamp> gaps(launches.size() - 1);
    for (std::size_t i = 0; i < gaps.size(); ++i) gaps[i] = time_of(launches[i + 1]) - time_of(launches[i]);
    launcher.median_gap = percentile(gaps, 50).value_or(Duration());
  }
  return launchers;
}

}  // namespace debrief::analysis

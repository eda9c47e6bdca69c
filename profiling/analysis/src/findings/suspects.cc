#include "findings/suspects.h"

#include <boost/sort/pdqsort/pdqsort.hpp>
#include <span>

namespace debrief::analysis {

Habits::Habits(const Profile& profile, const Summary& summary)
    : profile_(profile), families_(profile.kinds.size()) {
  const auto family_of = [&](const KindFigures* kind) { return profile.kinds[kind->kind].family; };
  std::vector<const KindFigures*> members;
  for (const KindFigures& kind : summary.kinds) {
    if (kind.running_median) members.push_back(&kind);
  }
  std::ranges::stable_sort(members, {}, family_of);
  for (auto first = members.begin(); first != members.end();) {
    const std::span kinds(first,
                          std::ranges::upper_bound(first, members.end(), family_of(*first), {}, family_of));
    first += std::ssize(kinds);
    Family& family = families_[family_of(kinds.front())];
    std::uint64_t& count = family.count;
    for (const KindFigures* kind : kinds) {
      count += kind->count;
      family.mean += kind->time.running - kind->off_cpu.value_or(TotalDuration());
    }
    family.mean /= static_cast<double>(count);
    // Of several kinds, the median of their medians, weighted by their counts.
    std::ranges::sort(kinds, {}, &KindFigures::running_median);
    for (std::uint64_t below = 0; const KindFigures* kind : kinds) {
      if (2 * below < count) family.median = kind->running_median.value_or(Duration());
      below += kind->count;
    }
    family.is_tiny = family.median < tiny && family.mean < 4 * tiny;
    std::uint64_t long_ones = 0;
    for (const KindFigures* kind : kinds) {
      for (const KindFigures::Bucket& bucket : kind->histogram)
        long_ones += bucket.to > straggler_factor * family.median ? bucket.count : 0;
    }
    family.has_few_long = long_ones != 0 && 4 * long_ones <= count;
  }
}

bool Habits::is_straggler(Index operation) const {
  const Family& family = families_[profile_.kinds[profile_.operations[operation].kind].family];
  const TotalDuration least = std::max<TotalDuration>(straggler_factor * family.median, 20 * tiny);
  return family.has_few_long && !family.is_tiny && profile_.operations[operation].duration() >= least &&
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

#include "loading/time_base.h"

#include <algorithm>

namespace debrief::analysis {

namespace {

/// From the first launch or region to the last end of a task, a transfer or a region.
Window extent_of(const Profile& profile) {
  std::optional<Timestamp> first;
  Timestamp last = never;
  const auto include = [&](Timestamp from, Timestamp to) {
    first = std::min(first.value_or(from), from);
    last = std::max(last, to);
  };
  for (const Operation& operation : profile.operations) {
    if (operation.create != never && profile.kinds[operation.kind].type != OperationKind::BARRIER_PHASE)
      include(operation.create, operation.is_work() ? operation.complete : never);
  }
  if (last == never) {  // Nothing has run, so instances are all that there is to show.
    for (const auto& [memory, use] : profile.memories)
      include(use.levels.front().from, use.levels.back().from);
  }
  for (const RegionSpan& span : profile.regions.spans) include(span.from, span.to);
  for (const RegionPoint& point : profile.regions.points) include(point.time, point.time);
  return {first.value_or(0), last != never ? last : first.value_or(0)};
}

}  // namespace

void count_from_start(Profile& profile, RecordedDependencies& dependencies) {
  const Window run = extent_of(profile);
  profile.end = run.to - run.from;
  const auto shift = [&run](auto&... times) {
    ((times = times == never ? never : std::clamp(times, run.from, run.to) - run.from), ...);
  };
  for (Operation& each : profile.operations)
    shift(each.create, each.ready, each.start, each.end, each.complete);
  for (Suspension& suspension : profile.suspensions) shift(suspension.from, suspension.to);
  for (DeviceWork& work : profile.device_work) shift(work.from, work.to);
  for (RegionSpan& span : profile.regions.spans) shift(span.from, span.to);
  for (RegionPoint& point : profile.regions.points) shift(point.time);
  for (Failure& failure : profile.failures) {
    if (failure.first) shift(*failure.first);
  }
  for (auto& [memory, use] : profile.memories) {
    for (MemoryUse::Level& level : use.levels) shift(level.from);
  }
  for (RecordedWait& wait : dependencies.waits) shift(wait.since, wait.until);
  for (RecordedLink& link : dependencies.links) shift(link.time);
}

void put_programs_in_sequence(const Profile& profile, std::deque<RecordedWait>& waits) {
  if (profile.programs.size() == 1) return;
  std::vector<Timestamp> starts(profile.programs.size(), never);
  std::vector<std::pair<Timestamp, Index>> ends(starts.size(), {never, none});
  for (const Operation& operation : profile.operations) {
    if (!operation.is_work()) continue;
    const Index program = profile.places[operation.process].program;
    starts[program] =
        starts[program] != never ? std::min(starts[program], operation.create) : operation.create;
    ends[program] = std::max(ends[program], {operation.complete, program});
  }
  std::ranges::sort(ends);
  for (const ProcessPlace& place : profile.places) {
    const auto later = std::ranges::lower_bound(ends, std::pair(starts[place.program], Index{0}));
    if (later == ends.begin() || std::prev(later)->first == never) continue;
    const auto [end, program] = *std::prev(later);
    waits.push_back({RecordedWait::outside(place.node), RecordedWait::everything_of(program), 0, end});
  }
}

}  // namespace debrief::analysis

#include "loading/time_base.h"

#include <algorithm>

namespace debrief::analysis {

namespace {

/// From the first launch or region to the last end of a task, a transfer or a region.
Window extent_of(const Profile& profile, Timestamp if_empty) {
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
  return {first.value_or(if_empty), last != never ? last : first.value_or(if_empty)};
}

/// Makes the profile's life hold the run and count from its start, and sets `shutting_down`.
void place_life(Profile& profile, Window run, const RecordedWaits& waits) {
  if (!profile.life) return;
  const Timestamp last = std::max(profile.life->to, run.to);
  profile.life = {std::min(profile.life->from, run.from) - run.from, last - run.from};
  // A host's last act is to wait for all its work, and to stop.
  std::optional<RecordedWait> last_drain;
  for (const RecordedWait& wait : waits) {
    if (wait.is_drain() && (!last_drain || wait.until > last_drain->until)) last_drain = wait;
  }
  if (!last_drain) return;
  profile.shutting_down =
      Duration(std::clamp(last_drain->until, run.to, last) - std::clamp(last_drain->since, run.to, last));
}

}  // namespace

void find_life(Profile& profile, ProcessPlacer& placer) {
  for (const RecordedProcess& process : profile.processes) {
    const Source& source = placer.place(process);
    const Window own{source.time(process.start_time), source.time(process.last_time)};
    if (own.from == never) continue;
    const Window others = profile.life.value_or(Window{own.from, own.from});
    profile.life = {std::min(others.from, own.from), std::max({others.to, own.from, own.to})};
  }
}

void count_from_start(Profile& profile, RecordedDependencies& dependencies, std::optional<Window> window) {
  const Window run = window ? *window : extent_of(profile, profile.life ? profile.life->from : 0);
  profile.end = run.to - run.from;
  place_life(profile, run, dependencies.waits);
  const auto shift = [&run](auto&... times) {
    ((times = times == never ? never : std::clamp(times, run.from, run.to) - run.from), ...);
  };
  profile.operations.change_each(
      [&](Operation& each) { shift(each.create, each.ready, each.start, each.end, each.complete); });
  for (Suspension& suspension : profile.suspensions) shift(suspension.from, suspension.to);
  for (Unfinished& each : profile.unfinished) shift(each.blocked_since);
  for (DeviceWork& work : profile.device_work) shift(work.from, work.to);
  for (RegionSpan& span : profile.regions.spans) shift(span.from, span.to);
  for (RegionPoint& point : profile.regions.points) shift(point.time);
  for (Failure& failure : profile.failures) {
    if (failure.first) shift(*failure.first);
  }
  for (auto& [memory, use] : profile.memories) {
    for (MemoryUse::Level& level : use.levels) shift(level.from);
  }
  dependencies.waits.change_each([&](RecordedWait& wait) { shift(wait.since, wait.until); });
  dependencies.links.change_each([&](RecordedLink& link) { shift(link.time); });
  // A sample does not say when in an operation its time off the CPU was.
  for (OffCpuTime& each : profile.off_cpu_times) {
    const CutOperation* cut = profile.find_cut(each.operation);
    if (cut == nullptr || cut->running <= Duration()) continue;
    const double share =
        TotalDuration(profile.running_time(each.operation).value_or(Duration())) / cut->running;
    for (Duration* time : {&each.asleep, &each.preempted, &each.for_locks})
      *time = std::chrono::duration_cast<Duration>(*time * share);
  }
}

void put_programs_in_sequence(const Profile& profile, RecordedWaits& waits) {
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

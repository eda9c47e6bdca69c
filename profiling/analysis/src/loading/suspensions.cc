#include "loading/suspensions.h"

#include <algorithm>

namespace debrief::analysis {

void add_suspensions(Profile& profile, const ProfilingMeasurements::OperationEventWaits& waits,
                     const Source& source, bool is_on_named_lane, RecordedWaits& unlinked) {
  const Operation& task = profile.operations.back();
  const auto row = static_cast<Index>(profile.operations.size() - 1);
  Timestamp resumed = task.start;
  const auto suspend = [&](Timestamp from, Timestamp to) {
    profile.suspensions.push_back({row, from, to});
    resumed = to;
  };
  const auto add_unlinked = [&](EventKey after) {
    const Suspension& last = profile.suspensions.back();
    if (task.event != 0) unlinked.push_back({task.event, after, last.from, last.to});
  };

  // Of the time in which other operations ran inside this one, adds what lies before `limit` and in no wait.
  auto nested = waits.nested.begin();
  const auto add_nested_until = [&](Timestamp limit) {
    for (; nested != waits.nested.end(); ++nested) {
      const Timestamp from = std::clamp(source.time(nested->wait_start), resumed, limit);
      const Timestamp to = std::clamp(source.time(nested->wait_end), from, limit);
      if (from != to) {
        suspend(from, to);
        add_unlinked(RecordedWait::own_processor);
      }
      if (source.time(nested->wait_end) > limit) break;
    }
  };

  for (const auto& wait : waits.intervals) {
    const Timestamp from = std::clamp(source.time(wait.wait_start), resumed, task.end);
    add_nested_until(from);
    suspend(from, std::clamp(source.time(wait.wait_end), from, task.end));
    // The wait of a nested operation is listed here too. On a named lane, its link names only that operation.
    const bool is_of_nested = nested != waits.nested.end() && source.time(nested->wait_start) <= from;
    if (is_of_nested && is_on_named_lane) {
      add_unlinked(RecordedWait::own_processor);
    } else if (!source.has_links || !wait.wait_event.exists()) {
      add_unlinked(wait.wait_ready != never ? source.key(wait.wait_event) : 0);
    }
  }
  add_nested_until(task.end);

  // Past those that are listed only the sums are known, so each stands as one suspension.
  if (const Timestamp rest = std::min<Timestamp>(waits.unlisted_time.count(), task.end - resumed); rest > 0)
    suspend(resumed, resumed + rest);
  if (const Timestamp rest = std::min<Timestamp>(waits.unlisted_nested_time.count(), task.end - resumed);
      rest > 0) {
    suspend(resumed, resumed + rest);
    add_unlinked(RecordedWait::own_processor);
  }
}

void add_suspensions_from_waits(Profile& profile, const std::set<EventKey>& keys,
                                const RecordedWaits& waits) {
  if (keys.empty()) return;
  std::map<EventKey, std::vector<std::pair<Timestamp, Timestamp>>> blocked;
  for (const RecordedWait& wait : waits) {
    if (wait.since != wait.until && keys.contains(wait.task))
      blocked[wait.task].emplace_back(wait.since, wait.until);
  }
  for (Index row = 0; row < profile.operations.size(); ++row) {
    const Operation& operation = profile.operations[row];
    if (!profile.kinds[operation.kind].is_callback() && profile.find_unfinished(row) == nullptr) continue;
    auto own = blocked.extract(operation.event);
    if (!own) continue;
    std::ranges::sort(own.mapped());
    for (Timestamp resumed = operation.start; const auto& [since, until] : own.mapped()) {
      const Timestamp from = std::clamp(since, resumed, operation.end);
      resumed = std::clamp(until, from, operation.end);
      profile.suspensions.push_back({row, from, resumed});
    }
  }
  std::ranges::stable_sort(profile.suspensions, {}, &Suspension::operation);
}

}  // namespace debrief::analysis

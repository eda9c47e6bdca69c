#include <debrief/analysis/activity.h>
#include <debrief/analysis/text.h>

#include <cmath>

#include "figures/parts.h"
#include "helpers.h"

namespace debrief::analysis {

namespace {

void summarize_processes(const Profile& profile, Summary& summary) {
  for (std::size_t index = 0; const RecordedProcess& process : profile.processes) {
    const ProcessPlace& place = profile.places[index++];
    if (place.repeats_process) continue;
    ProcessFigures figures{.name = profile.name_of(place.node),
                           .node = process.node,
                           .host = valid_utf8(process.host_name),
                           .started = process.zero_time};
    for (const std::string& word : process.command) figures.command.push_back(valid_utf8(word));
    summary.processes.push_back(std::move(figures));
  }
}

/// For each track, what `TrackFigures::pinned` says.
std::vector<std::optional<std::uint64_t>> count_pinned(const Profile& profile) {
  if (profile.placements.empty()) return std::vector<std::optional<std::uint64_t>>(profile.tracks.size());
  std::vector<std::optional<std::uint64_t>> counts(profile.tracks.size(), 0);
  for (Index row = 0; row < profile.operations.size(); ++row) {
    const Operation& operation = profile.operations[row];
    if (!operation.is_work() || profile.kinds[operation.kind].is_callback()) continue;
    if (const CutOperation* cut = profile.find_cut(row); cut != nullptr && cut->ends_later) continue;
    std::optional<std::uint64_t>& count = counts[operation.track];
    if (operation.placement == none) count.reset();
    if (count && profile.placements[operation.placement].type == Placement::PINNED) ++*count;
  }
  // The pieces of an operation's device work have no placement.
  for (const DeviceWork& work : profile.device_work) counts[work.track].reset();
  return counts;
}

std::optional<double> mean_utilisation(const Summary& summary, const std::vector<bool>& is_counted) {
  double count = 0;
  double sum = 0;
  for (const TrackFigures& track : summary.tracks) {
    if (!is_counted[track.track]) continue;
    ++count;
    sum += track.utilisation;
  }
  return ratio_of(sum, count);
}

void summarize_tracks(const Profile& profile, Summary& summary) {
  Activity activity = find_activity(profile, 1);
  const std::vector<std::optional<std::uint64_t>> pinned = count_pinned(profile);
  std::vector<Duration> in_callbacks(profile.tracks.size());
  for (Index row = 0; row < profile.operations.size(); ++row) {
    const Operation& operation = profile.operations[row];
    if (!operation.is_work() || !profile.kinds[operation.kind].is_callback()) continue;
    --activity.tracks[operation.track].operations;
    in_callbacks[operation.track] += profile.running_time(row).value_or(Duration());
  }
  for (const CutOperation& cut : profile.cut_operations) {
    if (cut.ends_later && cut.whole.is_work() && !profile.kinds[cut.whole.kind].is_callback())
      --activity.tracks[cut.whole.track].operations;
  }
  std::vector<bool> is_device(profile.tracks.size());
  for (Index index = 0; index < profile.tracks.size(); ++index) {
    const Track& track = profile.tracks[index];
    if (track.group == Track::CHANNEL) continue;
    const Activity::OfTrack& own = activity.tracks[index];
    const double utilisation =
        static_cast<double>(own.busy_time.count()) / static_cast<double>(std::max<Timestamp>(profile.end, 1));
    is_device[index] = track.group == Track::DEVICE;
    summary.tracks.push_back({index, track.name, is_device[index], own.operations, own.busy_time, utilisation,
                              pinned[index], in_callbacks[index]});
  }
  summary.utilisation = mean_utilisation(summary, main_processors(profile, summary));
  summary.device_utilisation = mean_utilisation(summary, is_device);
}

void summarize_unfinished(const Profile& profile, Summary& summary) {
  for (const auto [row, blocked_since] : profile.unfinished) {
    const CutOperation* cut = profile.find_cut(row);
    const Operation& operation = cut != nullptr ? cut->whole : profile.operations[row];
    const Kind& kind = profile.kinds[operation.kind];
    summary.unfinished.push_back({row, kind.name, kind.type, blocked_since != never,
                                  profile.tracks[operation.track].name, source_of(profile, operation),
                                  profile.tags_text(row), operation.start, operation.duration()});
  }
  std::ranges::stable_sort(summary.unfinished, {}, [](const UnfinishedFigures& each) {
    return std::pair(each.is_blocked, each.started);
  });
}

void summarize_data(const Profile& profile, Summary& summary) {
  const auto name = [&](MemoryId memory) {
    return memory.exists() ? std::optional(profile.name_of(memory)) : std::nullopt;
  };
  for (const auto& [memories, traffic] : profile.traffic) {
    summary.transfers.push_back({name(memories.first), name(memories.second), traffic.count, traffic.bytes,
                                 TotalDuration(std::round(traffic.time.count())),
                                 ratio_of(1e9 * static_cast<double>(traffic.bytes), traffic.time.count())});
  }
  for (const auto& [memory, use] : profile.memories) {
    const MemoryUse::Level peak = std::ranges::max(use.levels, {}, &MemoryUse::Level::bytes);
    summary.memories.push_back({profile.name_of(memory), use.instances, peak.bytes, peak.from});
  }
}

void summarize_counters(const Profile& profile, Summary& summary) {
  for (const KindCounter& counter : profile.counters) {
    CounterFigures figures{.kind = profile.kinds[counter.kind].name,
                           .name = counter.name,
                           .operations = counter.counted,
                           .estimated = counter.estimated,
                           .uncounted = counter.uncounted};
    if (counter.counted != 0 && std::isfinite(counter.total)) {
      figures.total = counter.total;
      figures.mean = counter.total / static_cast<double>(counter.counted);
    }
    if (!counter.is_named_number) figures.unit = unit_of_event(counter.name);
    if (counter.uncounted != 0) figures.reason = counter.reason;
    summary.counters.push_back(std::move(figures));
  }
}

Accounts accounts_of(const Profile& profile) {
  Accounts accounts{.one_in = profile.one_in, .lost = profile.lost};
  for (const RecordedProcess& process : profile.processes) {
    accounts.recorded += process.read;
    accounts.dropped += std::max(process.received, process.read) - process.read;
    accounts.unfinished += process.unfinished();
    for (const auto count : {&Ledger::requested, &Ledger::delivered, &Ledger::suppressed, &Ledger::dropped,
                             &Ledger::lost, &Ledger::threw})
      accounts.program.*count += process.ledger.*count;
  }
  return accounts;
}

}  // namespace

std::vector<bool> main_processors(const Profile& profile, const Summary& summary) {
  const auto is_cpu = [&](const TrackFigures& each) {
    return profile.tracks[each.track].processor.kind() == ProcessorKind::CPU;
  };
  const auto is_used = [](const TrackFigures& each) { return !each.is_device && each.operations != 0; };
  const bool are_cpus = std::ranges::none_of(summary.tracks, is_used) ||
                        std::ranges::any_of(summary.tracks, [&](const TrackFigures& each) {
                          return is_cpu(each) && is_used(each);
                        });
  std::vector<bool> is_main(profile.tracks.size());
  for (const TrackFigures& each : summary.tracks)
    is_main[each.track] = are_cpus ? is_cpu(each) : is_used(each);
  return is_main;
}

Summary summarize(const Profile& profile) {
  Summary summary{.file = profile.path,
                  .is_complete = profile.gaps.empty(),
                  .is_damaged = profile.is_damaged,
                  .warnings = warnings_about(profile),
                  .elapsed = Duration(profile.end),
                  .clock_error = profile.clock_error,

                  .failures = profile.failures,
                  .accounts = accounts_of(profile)};
  std::ranges::stable_sort(summary.failures, {},
                           [](const Failure& each) { return std::pair(each.is_consequence, each.first); });
  if (profile.life) summary.lifetime = Duration(profile.life->to - profile.life->from);
  summarize_processes(profile, summary);
  summarize_unfinished(profile, summary);
  summarize_kinds(profile, summary);
  summarize_tracks(profile, summary);
  summarize_data(profile, summary);
  summarize_counters(profile, summary);
  summarize_regions(profile, summary);
  return summary;
}

}  // namespace debrief::analysis

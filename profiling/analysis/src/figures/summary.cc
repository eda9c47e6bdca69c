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
  for (const Operation& operation : profile.operations) {
    if (!operation.is_work()) continue;
    std::optional<std::uint64_t>& count = counts[operation.track];
    if (operation.placement == none) count.reset();
    if (count && profile.placements[operation.placement].type == Placement::PINNED) ++*count;
  }
  // The pieces of an operation's device work have no placement.
  for (const DeviceWork& work : profile.device_work) counts[work.track].reset();
  return counts;
}

void summarize_tracks(const Profile& profile, Summary& summary) {
  const Activity activity = find_activity(profile, 1);
  const std::vector<std::optional<std::uint64_t>> pinned = count_pinned(profile);
  double processors = 0;
  double busy_processors = 0;
  for (Index index = 0; index < profile.tracks.size(); ++index) {
    const Track& track = profile.tracks[index];
    if (track.group == Track::CHANNEL) continue;
    const Activity::OfTrack& own = activity.tracks[index];
    const double utilisation =
        static_cast<double>(own.busy_time.count()) / static_cast<double>(std::max<Timestamp>(profile.end, 1));
    summary.tracks.push_back({index, track.name, track.group == Track::DEVICE, own.operations, own.busy_time,
                              utilisation, pinned[index]});
    if (track.group != Track::PROCESSOR) continue;
    ++processors;
    busy_processors += utilisation;
  }
  summary.utilisation = ratio_of(busy_processors, processors);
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

Summary summarize(const Profile& profile) {
  Summary summary{.file = profile.path,
                  .is_complete = profile.gaps.empty(),
                  .is_damaged = profile.is_damaged,
                  .warnings = warnings_about(profile),
                  .elapsed = Duration(profile.end),
                  .clock_error = profile.clock_error,
                  .operations = profile.operations.size(),
                  .failures = profile.failures,
                  .accounts = accounts_of(profile)};
  std::ranges::stable_sort(summary.failures, {},
                           [](const Failure& each) { return std::pair(each.is_consequence, each.first); });
  summarize_processes(profile, summary);
  summarize_kinds(profile, summary);
  summarize_tracks(profile, summary);
  summarize_data(profile, summary);
  summarize_counters(profile, summary);
  summarize_regions(profile, summary);
  return summary;
}

}  // namespace debrief::analysis

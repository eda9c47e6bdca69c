// The statistics of each kind of operation.
#include <algorithm>
#include <bit>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <utility>

#include "figures/parts.h"

namespace debrief::analysis {

namespace {

/// By nearest rank, so that it is always one of the values.
std::optional<Duration> percentile(const std::vector<Timestamp>& sorted, std::size_t percent) {
  if (sorted.empty()) return std::nullopt;
  return Duration(sorted[(sorted.size() * percent + 99) / 100 - 1]);
}

std::vector<KindFigures::Bucket> histogram_of(const std::vector<Timestamp>& sorted) {
  std::vector<KindFigures::Bucket> buckets;
  for (auto first = sorted.begin(); first != sorted.end();) {
    const auto width = static_cast<Timestamp>(
        std::max<std::uint64_t>(std::bit_floor(static_cast<std::uint64_t>(*first)) / 4, 1));
    const Timestamp from = *first / width * width;
    const auto next = std::lower_bound(first, sorted.end(), from + width);
    buckets.push_back({Duration(from), Duration(from + width), static_cast<std::uint64_t>(next - first)});
    first = next;
  }
  return buckets;
}

void add_distribution(std::vector<Timestamp> durations, KindFigures& figures) {
  boost::sort::pdqsort(durations.begin(), durations.end());
  figures.median = percentile(durations, 50);
  figures.p99 = percentile(durations, 99);
  figures.maximum = percentile(durations, 100);
  figures.histogram = histogram_of(durations);
}

/// In the order of the profile's kinds.
std::vector<KindFigures> figures_by_kind(const Profile& profile) {
  std::vector<KindFigures> kinds;
  kinds.reserve(profile.kinds.size());
  for (const Kind& kind : profile.kinds)
    kinds.push_back({.kind = static_cast<Index>(kinds.size()), .name = kind.name, .type = kind.type});
  for (const Operation& operation : profile.operations) ++kinds[operation.kind].count;

  std::vector<std::vector<Timestamp>> durations(kinds.size());
  for (const KindFigures& kind : kinds) durations[kind.kind].reserve(kind.count);
  for (const Operation& operation : profile.operations) {
    KindFigures& kind = kinds[operation.kind];
    if (!operation.has_run()) continue;
    durations[operation.kind].push_back(operation.duration().count());
    kind.time.waiting += operation.waiting_time();
    kind.time.queued += operation.queued_time();
    kind.total += operation.duration();
    if (profile.is_on_device(operation)) kind.device_time += operation.duration();
  }
  for (const FailedOperation& each : profile.failed_operations)
    ++kinds[profile.operations[each.operation].kind].failed;
  for (const Suspension& each : profile.suspensions)
    kinds[profile.operations[each.operation].kind].time.blocked += Duration(each.to - each.from);
  for (const DeviceWork& each : profile.device_work)
    kinds[profile.operations[each.operation].kind].device_time += Duration(each.to - each.from);

  for (KindFigures& kind : kinds) {
    // A phase or an instantiation only waits for others, from its start to its end.
    if (!profile.kinds[kind.kind].does_work()) kind.time.blocked = kind.total;
    kind.time.running = kind.total - kind.time.blocked;
    add_distribution(std::move(durations[kind.kind]), kind);
  }
  return kinds;
}

}  // namespace

void summarize_kinds(const Profile& profile, Summary& summary) {
  summary.kinds = figures_by_kind(profile);
  std::ranges::stable_sort(summary.kinds, std::greater(), &KindFigures::total);
  for (const KindFigures& kind : summary.kinds) {
    summary.failed += kind.failed;
    if (!profile.kinds[kind.kind].does_work()) continue;
    summary.time.waiting += kind.time.waiting;
    summary.time.queued += kind.time.queued;
    summary.time.running += kind.time.running;
    summary.time.blocked += kind.time.blocked;
  }
}

}  // namespace debrief::analysis

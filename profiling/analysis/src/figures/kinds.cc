// The statistics of each kind of operation.
#include <algorithm>
#include <bit>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <utility>

#include "figures/parts.h"

namespace debrief::analysis {

namespace {

/// By nearest rank, so that it is always one of the values. It reorders them.
std::optional<Duration> percentile(std::vector<Timestamp>& values, std::size_t percent) {
  if (values.empty()) return std::nullopt;
  const auto place = values.begin() + static_cast<std::ptrdiff_t>((values.size() * percent + 99) / 100 - 1);
  std::ranges::nth_element(values, place);
  return Duration(*place);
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

/// The times of the operations of one kind that have ended.
struct Samples {
  void add(Index row, const Operation& operation, Timestamp running_time, KindFigures& kind) {
    if (kind.longest == none || operation.duration() > longest) {
      kind.longest = row;
      longest = operation.duration();
    }
    durations.push_back(operation.duration().count());
    running.push_back(operation.is_work() ? running_time : 0);
    waiting.push_back(operation.waiting_time().count());
    queued.push_back(operation.queued_time().count());
  }

  std::vector<Timestamp> durations, running, waiting, queued;
  Duration longest{};
};

void add_distribution(Samples samples, KindFigures& figures) {
  std::vector<Timestamp>& durations = samples.durations;
  figures.median = percentile(durations, 50);
  figures.p99 = percentile(durations, 99);
  figures.maximum = percentile(durations, 100);
  boost::sort::pdqsort(durations.begin(), durations.end());
  figures.histogram = histogram_of(durations);
  figures.running_median = percentile(samples.running, 50);
  figures.running_p99 = percentile(samples.running, 99);
  figures.waiting_median = percentile(samples.waiting, 50);
  figures.queued_median = percentile(samples.queued, 50);
}

void add_sources(const Profile& profile, std::vector<KindFigures>& kinds) {
  std::map<std::pair<Index, Index>, TotalDuration> times;  // By kind and source.
  auto last = times.end();
  for (const Operation& operation : profile.operations) {
    if (operation.source == none) continue;
    const std::pair key(operation.kind, operation.source);
    if (last == times.end() || last->first != key) last = times.try_emplace(key).first;
    if (operation.has_run()) last->second += operation.duration();
  }
  std::vector<TotalDuration> most(kinds.size(), TotalDuration(-1));
  for (const auto& [key, time] : times) {
    if (time <= most[key.first]) continue;
    most[key.first] = time;
    kinds[key.first].source = profile.sources[key.second];
  }
}

void add_off_cpu_times(const Profile& profile, std::vector<KindFigures>& kinds) {
  if (!profile.has_off_cpu_times) return;
  for (KindFigures& kind : kinds) {
    if (kind.type == OperationKind::TASK && kind.median) kind.off_cpu.emplace();
  }
  for (const OffCpuTime& each : profile.off_cpu_times) {
    std::optional<TotalDuration>& sum = kinds[profile.operations[each.operation].kind].off_cpu;
    sum = sum.value_or(TotalDuration()) + each.asleep + each.preempted;
  }
}

/// Adds up the times of each kind, whose count is known, and returns those of its single operations.
std::vector<Samples> add_times(const Profile& profile, std::vector<KindFigures>& kinds) {
  std::vector<Samples> samples(kinds.size());
  for (const KindFigures& kind : kinds) {
    Samples& own = samples[kind.kind];
    for (auto* values : {&own.durations, &own.running, &own.waiting, &own.queued})
      values->reserve(kind.count);
  }
  auto suspension = profile.suspensions.begin();
  for (Index row = 0; row < profile.operations.size(); ++row) {
    const Operation& operation = profile.operations[row];
    KindFigures& kind = kinds[operation.kind];
    Timestamp running = operation.has_run() ? operation.duration().count() : 0;
    for (; suspension != profile.suspensions.end() && suspension->operation == row; ++suspension)
      running -= suspension->to - suspension->from;
    if (!operation.has_run()) continue;
    kind.time.waiting += operation.waiting_time();
    kind.time.queued += operation.queued_time();
    kind.total += operation.duration();
    if (profile.is_on_device(operation)) kind.device_time += operation.duration();
    if (!profile.unfinished.empty() && profile.find_unfinished(row) != nullptr) continue;
    const CutOperation* cut = profile.find_cut(row);
    if (cut != nullptr && cut->ends_later) continue;
    if (cut != nullptr) running = cut->running.count();
    samples[operation.kind].add(row, cut != nullptr ? cut->whole : operation, running, kind);
  }
  return samples;
}

/// In the order of the profile's kinds.
std::vector<KindFigures> figures_by_kind(const Profile& profile) {
  std::vector<KindFigures> kinds;
  kinds.reserve(profile.kinds.size());
  for (const Kind& kind : profile.kinds)
    kinds.push_back({.kind = static_cast<Index>(kinds.size()), .name = kind.name, .type = kind.type});
  for (const Operation& operation : profile.operations) ++kinds[operation.kind].count;
  for (const CutOperation& cut : profile.cut_operations)
    kinds[cut.whole.kind].count -= cut.ends_later ? 1 : 0;

  std::vector<Samples> samples = add_times(profile, kinds);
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
    add_distribution(std::move(samples[kind.kind]), kind);
  }
  add_sources(profile, kinds);
  add_off_cpu_times(profile, kinds);
  return kinds;
}

}  // namespace

void summarize_kinds(const Profile& profile, Summary& summary) {
  summary.kinds = figures_by_kind(profile);
  std::ranges::stable_sort(summary.kinds, std::greater(),
                           [](const KindFigures& kind) { return std::pair(kind.time.running, kind.total); });
  for (const KindFigures& kind : summary.kinds) {
    summary.failed += kind.failed;
    if (profile.kinds[kind.kind].is_callback()) continue;
    summary.operations += kind.count;
    if (!profile.kinds[kind.kind].does_work()) continue;
    summary.time.waiting += kind.time.waiting;
    summary.time.queued += kind.time.queued;
    summary.time.running += kind.time.running;
    summary.time.blocked += kind.time.blocked;
  }
}

}  // namespace debrief::analysis

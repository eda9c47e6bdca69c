// The statistics of each kind of operation.
#include <algorithm>
#include <bit>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <numeric>
#include <span>
#include <utility>

#include "figures/parts.h"
#include "helpers.h"

namespace debrief::analysis {

namespace {

/// What is gathered of one kind before its figures are made. A `KindFigures` for each would take twice the
/// memory.
struct KindTally {
  Index count = 0;
  Index failed = 0;
  Index source = none;
  Index longest = none;
  TotalDuration total{};
  TimeSplit time{};
  TotalDuration device_time{};
  std::optional<TotalDuration> off_cpu{};
  // These mean something only if there is a `longest`.
  Duration maximum{};
  Duration running_median{};
  Duration running_p99{};
  Duration waiting_median{};
  Duration queued_median{};
};

std::vector<KindFigures::Bucket> histogram_of(std::span<const Timestamp> sorted) {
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

/// Calls `visit(row, operation, running_time)` for each operation that has ended, with its whole times.
template <class Visit>
[[gnu::flatten]] void for_each_ended(const Profile& profile, Visit visit) {
  auto suspension = profile.suspensions.begin();
  auto unfinished = profile.unfinished.begin();
  auto cut = profile.cut_operations.begin();
  for (Index row = 0; row < profile.operations.size(); ++row) {
    const Operation operation = profile.operations[row];
    Duration blocked{};
    for (; suspension != profile.suspensions.end() && suspension->operation == row; ++suspension)
      blocked += Duration(suspension->to - suspension->from);
    bool has_ended = operation.has_run();
    for (; unfinished != profile.unfinished.end() && unfinished->operation == row; ++unfinished)
      has_ended = false;
    if (cut != profile.cut_operations.end() && cut->operation == row) {
      if (has_ended && !cut->ends_later) visit(row, cut->whole, cut->running);
      ++cut;
    } else if (has_ended) {
      visit(row, operation, operation.is_work() ? operation.duration() - blocked : Duration());
    }
  }
}

/// One time of each operation that has ended, by kind. The same memory serves for each time in turn.
class Samples {
 public:
  explicit Samples(const Profile& profile) : profile_(profile), firsts_(profile.kinds.size() + 1) {
    for_each_ended(profile, [this](Index /*row*/, const Operation& each, Duration /*running*/) {
      ++firsts_[each.kind + 1];
    });
    std::partial_sum(firsts_.begin(), firsts_.end(), firsts_.begin());
    values_.resize(firsts_.back());
  }

  /// Replaces the values by `time_of(row, operation, running_time)`.
  template <class TimeOf>
  void collect(TimeOf time_of) {
    std::vector<Index> next = firsts_;
    for_each_ended(profile_, [&](Index row, const Operation& each, Duration running) {
      values_[next[each.kind]++] = time_of(row, each, running).count();
    });
  }
  std::span<Timestamp> of(Index kind) {
    return std::span(values_).subspan(firsts_[kind], firsts_[kind + 1] - firsts_[kind]);
  }

 private:
  const Profile& profile_;
  std::vector<Index> firsts_;
  std::vector<Timestamp> values_;
};

/// It leaves the durations in `samples`.
void add_distributions(std::vector<KindTally>& kinds, Samples& samples) {
  const auto keep = [&](Duration KindTally::*figure, std::size_t percent) {
    for (Index kind = 0; kind < kinds.size(); ++kind)
      kinds[kind].*figure = percentile(samples.of(kind), percent).value_or(Duration());
  };
  samples.collect([](Index /*row*/, const Operation& /*each*/, Duration running) { return running; });
  keep(&KindTally::running_median, 50);
  keep(&KindTally::running_p99, 99);
  samples.collect(
      [](Index /*row*/, const Operation& each, Duration /*running*/) { return each.waiting_time(); });
  keep(&KindTally::waiting_median, 50);
  samples.collect(
      [](Index /*row*/, const Operation& each, Duration /*running*/) { return each.queued_time(); });
  keep(&KindTally::queued_median, 50);
  samples.collect([&](Index row, const Operation& each, Duration /*running*/) {
    KindTally& kind = kinds[each.kind];
    if (kind.longest == none || each.duration() > kind.maximum) {
      kind.maximum = each.duration();
      kind.longest = row;
    }
    return each.duration();
  });
}

void add_sources(const Profile& profile, std::vector<KindTally>& kinds) {
  // Most kinds have one source, so only the others need a map.
  std::vector<std::pair<Index, TotalDuration>> best(kinds.size(), {none, {}});
  std::map<std::pair<Index, Index>, TotalDuration> others;  // By kind and source.
  for (const Operation& operation : profile.operations) {
    if (operation.source == none) continue;
    auto& [source, time] = best[operation.kind];
    if (source == none) source = operation.source;
    TotalDuration& sum = source == operation.source ? time : others[{operation.kind, operation.source}];
    if (operation.has_run()) sum += operation.duration();
  }
  for (const auto& [key, time] : others) {
    auto& [source, most] = best[key.first];
    if (time > most || (time == most && key.second < source)) best[key.first] = {key.second, time};
  }
  for (Index kind = 0; kind < kinds.size(); ++kind) kinds[kind].source = best[kind].first;
}

void add_off_cpu_times(const Profile& profile, std::vector<KindTally>& kinds) {
  if (!profile.has_off_cpu_times) return;
  for (Index kind = 0; kind < kinds.size(); ++kind) {
    if (profile.kinds[kind].type == OperationKind::TASK && kinds[kind].longest != none)
      kinds[kind].off_cpu.emplace();
  }
  for (const OffCpuTime& each : profile.off_cpu_times) {
    std::optional<TotalDuration>& sum = kinds[profile.operations[each.operation].kind].off_cpu;
    sum = sum.value_or(TotalDuration()) + each.asleep + each.preempted;
  }
}

void add_counts_and_times(const Profile& profile, std::vector<KindTally>& kinds) {
  for (const Operation& operation : profile.operations) {
    KindTally& kind = kinds[operation.kind];
    ++kind.count;
    if (!operation.has_run()) continue;
    kind.time.waiting += operation.waiting_time();
    kind.time.queued += operation.queued_time();
    kind.total += operation.duration();
    if (profile.is_on_device(operation)) kind.device_time += operation.duration();
  }
}

/// In the order of the profile's kinds.
std::vector<KindTally> tally_kinds(const Profile& profile, Samples& samples) {
  std::vector<KindTally> kinds(profile.kinds.size());
  add_counts_and_times(profile, kinds);
  for (const CutOperation& cut : profile.cut_operations)
    kinds[cut.whole.kind].count -= cut.ends_later ? 1 : 0;

  for (const FailedOperation& each : profile.failed_operations)
    ++kinds[profile.operations[each.operation].kind].failed;
  for (const Suspension& each : profile.suspensions)
    kinds[profile.operations[each.operation].kind].time.blocked += Duration(each.to - each.from);
  for (const DeviceWork& each : profile.device_work)
    kinds[profile.operations[each.operation].kind].device_time += Duration(each.to - each.from);

  for (Index row = 0; KindTally & kind : kinds) {
    // A phase or an instantiation only waits for others, from its start to its end.
    if (!profile.kinds[row++].does_work()) kind.time.blocked = kind.total;
    kind.time.running = kind.total - kind.time.blocked;
  }
  add_distributions(kinds, samples);
  add_sources(profile, kinds);
  add_off_cpu_times(profile, kinds);
  return kinds;
}

KindFigures figures_of(const Profile& profile, Index kind, const KindTally& tally,
                       std::span<Timestamp> durations) {
  boost::sort::pdqsort(durations.begin(), durations.end());
  const auto if_any_ended = [&](Duration time) {
    return durations.empty() ? std::nullopt : std::optional(time);
  };
  return {.kind = kind,
          .name = profile.kinds[kind].name,
          .type = profile.kinds[kind].type,
          .count = tally.count,
          .failed = tally.failed,
          .total = tally.total,
          .median = percentile(durations, 50),
          .p99 = percentile(durations, 99),
          .maximum = if_any_ended(tally.maximum),
          .time = tally.time,
          .device_time = tally.device_time,
          .histogram = histogram_of(durations),
          .source = tally.source != none ? std::optional(profile.sources[tally.source]) : std::nullopt,
          .running_median = if_any_ended(tally.running_median),
          .running_p99 = if_any_ended(tally.running_p99),
          .waiting_median = if_any_ended(tally.waiting_median),
          .queued_median = if_any_ended(tally.queued_median),
          .off_cpu = tally.off_cpu,
          .longest = tally.longest};
}

}  // namespace

void summarize_kinds(const Profile& profile, Summary& summary) {
  Samples samples(profile);
  const std::vector<KindTally> tallies = tally_kinds(profile, samples);
  std::vector<Index> order(tallies.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](Index row) {
    return std::pair(tallies[row].time.running, tallies[row].total);
  });
  for (const Index row : order) {
    const KindFigures kind = figures_of(profile, row, tallies[row], samples.of(row));
    summary.kinds.push_back(kind);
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

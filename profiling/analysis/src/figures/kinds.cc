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
  std::span<Timestamp> of(const KindFigures& kind) {
    return std::span(values_).subspan(firsts_[kind.kind], firsts_[kind.kind + 1] - firsts_[kind.kind]);
  }

 private:
  const Profile& profile_;
  std::vector<Index> firsts_;
  std::vector<Timestamp> values_;
};

void add_distributions(const Profile& profile, std::vector<KindFigures>& kinds) {
  Samples samples(profile);
  samples.collect([&](Index row, const Operation& each, Duration /*running*/) {
    KindFigures& kind = kinds[each.kind];
    if (each.duration() > kind.maximum) {
      kind.maximum = each.duration();
      kind.longest = row;
    }
    return each.duration();
  });
  for (KindFigures& kind : kinds) {
    const std::span<Timestamp> durations = samples.of(kind);
    boost::sort::pdqsort(durations.begin(), durations.end());
    kind.median = percentile(durations, 50);
    kind.p99 = percentile(durations, 99);
    kind.histogram = histogram_of(durations);
  }
  samples.collect([](Index /*row*/, const Operation& /*each*/, Duration running) { return running; });
  for (KindFigures& kind : kinds) {
    kind.running_median = percentile(samples.of(kind), 50);
    kind.running_p99 = percentile(samples.of(kind), 99);
  }
  samples.collect(
      [](Index /*row*/, const Operation& each, Duration /*running*/) { return each.waiting_time(); });
  for (KindFigures& kind : kinds) kind.waiting_median = percentile(samples.of(kind), 50);
  samples.collect(
      [](Index /*row*/, const Operation& each, Duration /*running*/) { return each.queued_time(); });
  for (KindFigures& kind : kinds) kind.queued_median = percentile(samples.of(kind), 50);
}

void add_sources(const Profile& profile, std::vector<KindFigures>& kinds) {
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
  for (KindFigures& kind : kinds) {
    if (best[kind.kind].first != none) kind.source = profile.sources[best[kind.kind].first];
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

void add_counts_and_times(const Profile& profile, std::vector<KindFigures>& kinds) {
  for (const Operation& operation : profile.operations) {
    KindFigures& kind = kinds[operation.kind];
    ++kind.count;
    if (!operation.has_run()) continue;
    kind.time.waiting += operation.waiting_time();
    kind.time.queued += operation.queued_time();
    kind.total += operation.duration();
    if (profile.is_on_device(operation)) kind.device_time += operation.duration();
  }
}

/// In the order of the profile's kinds.
std::vector<KindFigures> figures_by_kind(const Profile& profile) {
  std::vector<KindFigures> kinds;
  kinds.reserve(profile.kinds.size());
  for (const Kind& kind : profile.kinds)
    kinds.push_back({.kind = static_cast<Index>(kinds.size()), .name = kind.name, .type = kind.type});
  add_counts_and_times(profile, kinds);
  for (const CutOperation& cut : profile.cut_operations)
    kinds[cut.whole.kind].count -= cut.ends_later ? 1 : 0;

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
  }
  add_distributions(profile, kinds);
  add_sources(profile, kinds);
  add_off_cpu_times(profile, kinds);
  return kinds;
}

}  // namespace

void summarize_kinds(const Profile& profile, Summary& summary) {
  summary.kinds = figures_by_kind(profile);
  // A stable sort would need a copy of half of them.
  std::ranges::sort(summary.kinds, [](const KindFigures& one, const KindFigures& other) {
    return std::tie(other.time.running, other.total, one.kind) <
           std::tie(one.time.running, one.total, other.kind);
  });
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

#include "analysis/report.h"

#include <fmt/chrono.h>

#include <numeric>

#include "analysis/activity.h"
#include "output/text.h"

using namespace debrief;

namespace {

constexpr std::size_t most_failures = 1000;

Json moment(Timestamp time) { return time != never ? Json(time) : Json(); }

struct Times {
  void add(const Times& other) {
    waiting += other.waiting;
    queued += other.queued;
    total += other.total;
    blocked += other.blocked;
  }
  void put_in(Json& out) const {
    out["waiting_ns"] = whole(waiting);
    out["queued_ns"] = whole(queued);
    out["running_ns"] = whole(total - blocked);
    out["blocked_ns"] = whole(blocked);
  }

  double waiting = 0;
  double queued = 0;
  double total = 0;
  double blocked = 0;
};

struct KindFigures {
  std::uint64_t count = 0;
  std::uint64_t failed = 0;
  Times times;
  std::vector<Timestamp> durations;
};

std::vector<KindFigures> figures_by_kind(const Profile& profile) {
  std::vector<KindFigures> kinds(profile.kinds.size());
  for (const Operation& operation : profile.operations) ++kinds[operation.kind].count;
  for (KindFigures& kind : kinds) kind.durations.reserve(kind.count);
  for (const Operation& operation : profile.operations) {
    KindFigures& kind = kinds[operation.kind];
    if (operation.failure != none) ++kind.failed;
    if (!operation.has_run()) continue;
    kind.durations.push_back(operation.end - operation.start);
    kind.times.add({static_cast<double>(operation.ready - operation.create),
                    static_cast<double>(operation.start - operation.ready),
                    static_cast<double>(kind.durations.back())});
  }
  for (const Blockage& blockage : profile.blockages)
    kinds[profile.operations[blockage.operation].kind].times.blocked +=
        static_cast<double>(blockage.to - blockage.from);
  return kinds;
}

/// By nearest rank, so that it is always one of the values.
Json percentile(const std::vector<Timestamp>& sorted, std::size_t percent) {
  return sorted.empty() ? Json() : Json(sorted[(sorted.size() * percent + 99) / 100 - 1]);
}

/// Four buckets to an octave, of which those that are empty are left out.
Json histogram(const std::vector<Timestamp>& sorted) {
  Json buckets = Json::array();
  for (auto first = sorted.begin(); first != sorted.end();) {
    const auto width =
        static_cast<Timestamp>(std::max(std::bit_floor(static_cast<std::uint64_t>(*first)) / 4, 1UL));
    const Timestamp from = *first / width * width;
    const auto next = std::lower_bound(first, sorted.end(), from + width);
    buckets.push_back(
        {{"from_ns", from}, {"to_ns", from + width}, {"count", next - std::exchange(first, next)}});
  }
  return buckets;
}

void add_kinds(const Profile& profile, Json& report) {
  std::vector<KindFigures> figures = figures_by_kind(profile);
  Times all;
  Json kinds = Json::array();
  for (const Index index : kinds_in_order(profile)) {
    const Kind& kind = profile.kinds[index];
    KindFigures own = std::move(figures[index]);
    std::ranges::sort(own.durations);
    if (kind.does_work()) all.add(own.times);
    Json& out = kinds.emplace_back(Json{{"name", kind.name},
                                        {"type", printed(kind.type)},
                                        {"count", own.count},
                                        {"failed", own.failed},
                                        {"total_ns", whole(own.times.total)},
                                        {"median_ns", percentile(own.durations, 50)},
                                        {"p99_ns", percentile(own.durations, 99)},
                                        {"max_ns", percentile(own.durations, 100)}});
    // A phase or an instantiation only waits for others, from its start to its end.
    if (!kind.does_work()) own.times.blocked = own.times.total;
    own.times.put_in(out);
    out["gpu_ns"] = whole(kind.gpu_time);
    out["histogram"] = histogram(own.durations);
  }
  all.put_in(report["time"]);
  report["kinds"] = std::move(kinds);
}

Json describe_processes(const Profile& profile) {
  Json processes = Json::array();
  for (std::size_t index = 0; const RecordedProcess& process : profile.processes) {
    Json command = Json::array();
    for (const std::string& word : process.command) command.push_back(valid_utf8(word));
    const auto started = std::chrono::floor<std::chrono::seconds>(process.zero_time).time_since_epoch();
    processes.push_back({{"name", profile.name_of(profile.places[index++].node)},
                         {"node", process.node},
                         {"host", valid_utf8(process.host_name)},
                         {"command", command},
                         {"started", fmt::format("{:%FT%TZ}", fmt::gmtime(started.count()))}});
  }
  return processes;
}

Json describe_processors(const Profile& profile) {
  const Activity activity = find_activity(profile, 1);
  Json processors = Json::array();
  for (std::size_t index = 0; index < profile.tracks.size(); ++index) {
    if (profile.tracks[index].group == Track::CHANNEL) continue;
    const Activity::OfTrack& track = activity.tracks[index];
    processors.push_back({{"name", profile.tracks[index].name},
                          {"is_device", profile.tracks[index].group == Track::GPU},
                          {"operations", track.operations},
                          {"busy_ns", track.busy_time},
                          {"utilisation", static_cast<double>(track.busy_time) /
                                              static_cast<double>(std::max<Timestamp>(profile.elapsed, 1))}});
  }
  return processors;
}

void add_data(const Profile& profile, Json& report) {
  const auto name = [&](MemoryId memory) { return memory.exists() ? Json(profile.name_of(memory)) : Json(); };
  report["transfers"] = Json::array();
  for (const auto& [memories, traffic] : profile.traffic) {
    report["transfers"].push_back(
        {{"source", name(memories.first)},
         {"target", name(memories.second)},
         {"count", traffic.count},
         {"bytes", traffic.bytes},
         {"time_ns", whole(traffic.time)},
         {"bytes_per_second", ratio(1e9 * static_cast<double>(traffic.bytes), traffic.time)}});
  }
  report["memories"] = Json::array();
  for (const auto& [memory, use] : profile.memories) {
    const MemoryUse::Level peak = std::ranges::max(use.levels, {}, &MemoryUse::Level::bytes);
    report["memories"].push_back({{"name", profile.name_of(memory)},
                                  {"instances", use.instances},
                                  {"peak_bytes", peak.bytes},
                                  {"peak_at_ns", peak.from}});
  }
}

Json describe_counters(const Profile& profile) {
  Json counters = Json::array();
  for (const Counter& counter : profile.counters) {
    const bool has_total = counter.counted != 0 && std::isfinite(counter.total);
    counters.push_back({{"kind", profile.kinds[counter.kind].name},
                        {"name", counter.name},
                        {"total", has_total ? Json(counter.total) : Json()},
                        {"operations", counter.counted},
                        {"estimated", counter.estimated},
                        {"uncounted", counter.uncounted},
                        {"reason", counter.uncounted != 0 ? Json(counter.reason) : Json()}});
  }
  return counters;
}

void add_failures(const Profile& profile, Json& report) {
  std::vector<Failure> failures = profile.failures;
  std::ranges::stable_sort(failures, {},
                           [](const Failure& each) { return std::pair(each.is_consequence, each.first); });
  std::uint64_t unlisted = 0;
  Json listed = Json::array();
  for (const Failure& failure : failures) {
    if (listed.size() == most_failures) {
      unlisted += failure.count;
      continue;
    }
    listed.push_back({{"name", failure.name},
                      {"reason", failure.reason},
                      {"count", failure.count},
                      {"first_at_ns", moment(failure.first)}});
  }
  report["failures"] = std::move(listed);
  report["unlisted_failures"] = unlisted;
}

Json describe_accounts(const Profile& profile) {
  const auto sum = [&](auto&& count_of) {
    std::uint64_t total = 0;
    for (const RecordedProcess& process : profile.processes) total += std::invoke(count_of, process);
    return total;
  };
  const auto in_ledgers = [&](auto count) {
    return sum([count](const RecordedProcess& process) { return process.ledger.*count; });
  };
  const auto dropped = [](const RecordedProcess& process) {
    return std::max(process.received, process.read) - process.read;
  };
  return {{"one_in", profile.one_in},
          {"recorded", sum(&RecordedProcess::read)},
          {"dropped", sum(dropped)},
          {"lost", profile.lost},
          {"unfinished", sum(&RecordedProcess::unfinished)},
          {"program",
           {{"requested", in_ledgers(&Ledger::requested)},
            {"delivered", in_ledgers(&Ledger::delivered)},
            {"suppressed", in_ledgers(&Ledger::suppressed)},
            {"dropped", in_ledgers(&Ledger::dropped)},
            {"lost", in_ledgers(&Ledger::lost)},
            {"threw", in_ledgers(&Ledger::threw)}}}};
}

}  // namespace

std::vector<Index> kinds_in_order(const Profile& profile) {
  std::vector<double> totals(profile.kinds.size());
  for (const Operation& operation : profile.operations) {
    if (operation.has_run()) totals[operation.kind] += static_cast<double>(operation.end - operation.start);
  }
  std::vector<Index> order(totals.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](Index kind) { return totals[kind]; });
  return order;
}

Json make_report(const Profile& profile) {
  Json report{{"file", profile.path},
              {"complete", profile.gaps.empty()},
              {"warnings", warnings_about(profile)},
              {"processes", describe_processes(profile)},
              {"elapsed_ns", profile.elapsed},
              {"clock_error_ns", profile.clock_error},
              {"operations", profile.operations.size()}};
  add_kinds(profile, report);
  report["processors"] = describe_processors(profile);
  add_data(profile, report);
  report["counters"] = describe_counters(profile);
  add_regions(profile, report);
  add_failures(profile, report);
  report["accounts"] = describe_accounts(profile);
  report["critical_path"] = nullptr;
  return report;
}

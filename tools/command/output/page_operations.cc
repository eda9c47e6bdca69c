#include "output/page_operations.h"

#include <algorithm>
#include <unordered_map>

#include "output/page_columns.h"

namespace {

using debrief::analysis::FailedOperation;
using debrief::analysis::OffCpuTime;
using debrief::analysis::Unfinished;

/// The claim of an operation to be listed, weakest first.
enum class Claim : std::uint8_t { NONE, CRITICAL, LINKED, LONGEST_OF_KIND };

std::vector<Claim> find_claims(const Report& report) {
  const Profile& profile = report.graph.profile();
  std::vector<Claim> claims(profile.operations.size(), Claim::NONE);
  const auto claim = [&](Index operation, Claim strength) {
    if (operation != none) claims[operation] = std::max(claims[operation], strength);
  };
  if (report.path) {
    for (const CriticalPath::Step& step : report.path->steps) claim(step.operation, Claim::CRITICAL);
  }
  // Only a few of each failure, or a run in which everything fails would show nothing else.
  constexpr int most_of_a_failure = 10;
  std::vector<int> claimed(profile.failures.size());
  for (const FailedOperation& failed : profile.failed_operations) {
    if (claimed[failed.failure]++ >= most_of_a_failure) continue;
    claim(failed.operation, Claim::LINKED);
    if (!profile.operations[failed.operation].has_run())
      claim(report.graph.cause_of_start(failed.operation).operation.value_or(none), Claim::LINKED);
  }
  for (const Unfinished& unfinished : profile.unfinished) claim(unfinished.operation, Claim::LINKED);
  for (const KindFigures& kind : report.summary.kinds) claim(kind.longest, Claim::LONGEST_OF_KIND);
  return claims;
}

/// What only some operations have.
void add_annotations(const Profile& profile, const PageRows& rows, Json& data) {
  Columns device{"operation", "track", "from", "to", "name"};
  Columns off_cpu{"operation", "asleep", "preempted"};
  Column tagged;
  Json tags = Json::array();
  Column placements;
  Column sources;
  for (const Index index : rows.operations) {
    const Operation& each = profile.operations[index];
    const std::int64_t row = rows.of(index);
    if (!profile.placements.empty()) placements.push_back(page_index(each.placement));
    if (!profile.sources.empty()) sources.push_back(page_index(each.source));
    for (const DeviceWork& work : profile.device_work_of(index))
      device.add(row, work.track, work.from, work.to, work.name);
    if (const OffCpuTime* time = profile.off_cpu_time_of(index); time != nullptr)
      off_cpu.add(row, time->asleep.count(), time->preempted.count());
    if (!profile.tags_of(index).empty()) {
      tagged.push_back(row);
      tags.push_back(profile.tags_text(index));
    }
  }
  data["operations"]["placement"] = placements;
  data["operations"]["source"] = sources;
  data["device"] = device.json();
  data["off_cpu"] = off_cpu.json();
  data["tags"]["operation"] = tagged;
  data["tags"]["text"] = std::move(tags);
}

/// In order of failing.
std::vector<FailedOperation> choose_unstarted(const Profile& profile, std::size_t most) {
  std::vector<FailedOperation> all;
  for (const FailedOperation& failed : profile.failed_operations) {
    if (!profile.operations[failed.operation].has_run()) all.push_back(failed);
  }
  std::ranges::sort(all, {}, [&](const FailedOperation& failed) {
    return std::pair(profile.operations[failed.operation].complete, failed.operation);
  });
  std::vector<FailedOperation> chosen;
  std::vector<bool> has_example(profile.failures.size());
  for (const FailedOperation& failed : all) {
    if (chosen.size() < most || !has_example[failed.failure]) chosen.push_back(failed);
    has_example[failed.failure] = true;
  }
  return chosen;
}

Json describe_unstarted(const Report& report, const PageRows& rows, std::size_t most) {
  const Profile& profile = report.graph.profile();
  const std::vector<FailedOperation> chosen = choose_unstarted(profile, most);
  std::unordered_map<Index, Index> places;
  for (Index place = 0; const FailedOperation& failed : chosen) places[failed.operation] = place++;

  Columns unstarted{"kind", "failure", "at", "source", "cause", "unstarted_cause"};
  Json tags = Json::array();
  for (const auto& [index, failure] : chosen) {
    const Operation& each = profile.operations[index];
    const Index cause = profile.failures[failure].is_consequence
                            ? report.graph.cause_of_start(index).operation.value_or(none)
                            : none;
    const auto place = places.find(cause);
    unstarted.add(rows.place_of_kind(each.kind), failure, std::max<Timestamp>(each.complete, 0),
                  page_index(each.source), rows.of(cause),
                  page_index(place != places.end() ? place->second : none));
    tags.push_back(profile.tags_text(index));
  }
  Json json = unstarted.json();
  json["tags"] = std::move(tags);
  return json;
}

}  // namespace

PageRows::PageRows(const Report& report, std::size_t most)
    : row_(report.graph.profile().operations.size(), -1), kind_places_(report.graph.profile().kinds.size()) {
  const Profile& profile = report.graph.profile();
  for (Index place = 0; const KindFigures& kind : report.summary.kinds) kind_places_[kind.kind] = place++;
  for (Index index = 0; index < profile.operations.size(); ++index) {
    if (profile.operations[index].is_work()) operations.push_back(index);
  }
  omitted = operations.size() - std::min(operations.size(), most);
  if (omitted != 0) {
    const std::vector<Claim> claims = find_claims(report);
    std::ranges::nth_element(
        operations, operations.begin() + static_cast<std::ptrdiff_t>(most), std::greater(),
        [&](Index index) { return std::pair(claims[index], profile.operations[index].duration()); });
    operations.resize(most);
  }
  std::ranges::sort(operations, {},
                    [&](Index index) { return std::pair(profile.operations[index].start, index); });
  for (std::int32_t row = 0; const Index index : operations) row_[index] = row++;
}

void add_operations(const Report& report, const PageRows& rows, Progress& progress, Json& data) {
  const Graph& graph = report.graph;
  const Profile& profile = graph.profile();
  Columns operations{"kind", "track", "start", "length", "queued", "waiting", "cause", "via"};
  Columns blocked{"operation", "from", "to", "cause"};
  Timestamp previous_start = 0;
  for (const Index index : rows.operations) {
    const Operation& each = profile.operations[index];
    const std::int64_t row = rows.of(index);
    progress.show(static_cast<std::size_t>(row), 2 * rows.operations.size());
    const Cause cause = graph.cause_of_start(index);
    const std::int64_t cause_row = rows.of(cause.operation.value_or(none));
    operations.add(rows.place_of_kind(each.kind), each.track,
                   each.start - std::exchange(previous_start, each.start), each.duration().count(),
                   each.queued_time().count(), each.waiting_time().count(),
                   cause_row >= 0 ? row - cause_row : 0, cause.via);
    for (const Suspension& suspension : profile.suspensions_of(index)) {
      blocked.add(row, suspension.from, suspension.to,
                  rows.of(graph.cause_of_resumption(suspension).operation.value_or(none)));
    }
  }
  data["operations"] = operations.json();
  data["blocked"] = blocked.json();
  add_annotations(profile, rows, data);

  Column longest;
  for (const KindFigures& kind : report.summary.kinds) longest.push_back(rows.of(kind.longest));
  data["longest"] = longest;
  Column unfinished;
  for (const UnfinishedFigures& each : report.summary.unfinished)
    unfinished.push_back(rows.of(each.operation));
  data["unfinished"] = unfinished;
}

void add_failures(const Report& report, const PageRows& rows, std::size_t most, Json& data) {
  const Profile& profile = report.graph.profile();
  Json texts = Json::array();
  for (const Failure& failure : profile.failures)
    texts.push_back(
        {{"name", failure.name}, {"reason", failure.reason}, {"is_consequence", failure.is_consequence}});
  data["failure_texts"] = std::move(texts);

  std::vector<std::pair<std::int64_t, Index>> listed;
  for (const auto& [operation, failure] : profile.failed_operations) {
    if (rows.of(operation) >= 0) listed.emplace_back(rows.of(operation), failure);
  }
  std::ranges::sort(listed);
  Columns failed{"operation", "failure"};
  for (const auto& [row, failure] : listed) failed.add(row, failure);
  data["failed"] = failed.json();
  data["unstarted"] = describe_unstarted(report, rows, most);
}

void add_path(const Report& report, const PageRows& rows, Json& data) {
  Columns steps{"operation", "from", "to"};
  if (report.path) {
    const std::deque<CriticalPath::Step>& all = report.path->steps;
    Timestamp from = 0;
    for (auto step = all.begin(); step != all.end(); ++step) {
      const std::int64_t row = rows.of(step->operation);
      if (row < 0 && step + 1 != all.end() && rows.of(step[1].operation) < 0) continue;
      steps.add(row, std::exchange(from, step->to), step->to);
    }
  }
  data["path"] = steps.json();
}

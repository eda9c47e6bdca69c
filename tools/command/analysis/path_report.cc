// The report's account of the critical path.
#include <fmt/format.h>

#include <numeric>

#include "analysis/report.h"
#include "output/text.h"

namespace {

constexpr std::size_t most_steps = 10000;

/// All of them, or else the longest, in order of time.
Json describe_steps(const Profile& profile, const CriticalPath& path) {
  std::vector<Index> chosen(path.steps.size());
  std::iota(chosen.begin(), chosen.end(), 0);
  if (chosen.size() > most_steps) {
    std::ranges::nth_element(chosen, chosen.begin() + most_steps, std::greater(),
                             [&](Index index) { return path.steps[index].to - path.steps[index].from; });
    chosen.resize(most_steps);
    std::ranges::sort(chosen);
  }
  Json steps = Json::array();
  for (const Index index : chosen) {
    const CriticalPath::Step& step = path.steps[index];
    const Operation* operation = step.operation != none ? &profile.operations[step.operation] : nullptr;
    const bool is_work = operation != nullptr && operation->is_work();
    steps.push_back(
        {{"name", operation != nullptr ? Json(profile.kinds[operation->kind].name) : Json()},
         {"event", operation != nullptr ? Json(profile.event_text(*operation, operation->event)) : Json()},
         {"track", is_work ? Json(profile.tracks[operation->track].name) : Json()},
         {"from_ns", step.from},
         {"to_ns", step.to},
         {"running_ns", step.running},
         {"queued_ns", step.queued},
         {"via", via_names.at(static_cast<std::size_t>(step.via))}});
  }
  return steps;
}

Json describe_path_kinds(const Profile& profile, const CriticalPath& path) {
  struct Share {
    Index kind = 0;
    std::uint64_t steps = 0;
    Timestamp running = 0;
    Timestamp queued = 0;
  };
  std::vector<Share> shares(profile.kinds.size());
  for (const CriticalPath::Step& step : path.steps) {
    if (step.operation == none) continue;
    const Index kind = profile.operations[step.operation].kind;
    const Share& before = shares[kind];
    shares[kind] = {kind, before.steps + 1, before.running + step.running, before.queued + step.queued};
  }
  std::erase_if(shares, [](const Share& share) { return share.steps == 0; });
  std::ranges::stable_sort(shares, std::greater(),
                           [](const Share& share) { return share.running + share.queued; });
  Json kinds = Json::array();
  for (const Share& share : shares) {
    kinds.push_back({{"name", profile.kinds[share.kind].name},
                     {"steps", share.steps},
                     {"running_ns", share.running},
                     {"queued_ns", share.queued}});
  }
  return kinds;
}

Json describe_span_kinds(const Profile& profile, const Span& span) {
  std::vector<std::pair<Index, Timestamp>> shares(span.running.begin(), span.running.end());
  std::ranges::stable_sort(shares, std::greater(), [](const auto& share) { return share.second; });
  Json kinds = Json::array();
  for (const auto& [kind, time] : shares)
    kinds.push_back(
        {{"name", kind != none ? profile.kinds[kind].name : "(outside tasks)"}, {"running_ns", time}});
  return kinds;
}

}  // namespace

void add_critical_path(const Graph& graph, const CriticalPath& path, Json& report) {
  const Profile& profile = graph.profile();
  const Span span = find_span(graph);
  const double work = graph.work();
  report["critical_path"] = {
      {"length_ns", profile.elapsed},
      {"running_ns", path.running},
      {"queued_ns", path.queued},
      {"outside_ns", path.outside},
      {"handover_ns", path.handover},
      {"unknown_ns", path.unknown},
      {"work_ns", whole(work)},
      {"span_ns", span.length},
      {"parallelism", ratio(work, static_cast<double>(span.length))},
      {"speedup_bound", ratio(static_cast<double>(profile.elapsed), static_cast<double>(span.length))},
      {"unknown_dependencies", graph.unknown_count()},
      {"kinds", describe_path_kinds(profile, path)},
      {"span_kinds", describe_span_kinds(profile, span)},
      {"steps", describe_steps(profile, path)},
      {"unlisted_steps", path.steps.size() - std::min(path.steps.size(), most_steps)}};
  if (path.unknown > profile.elapsed / 100) {
    report["warnings"].push_back(
        fmt::format("the recording does not explain {} of the critical path, which may have gone to "
                    "callbacks, time-outs, "
                    "waits for memory or operations that it lacks; the span may be too short",
                    duration_text(static_cast<double>(path.unknown))));
  }
}

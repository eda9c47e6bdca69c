#include <debrief/analysis/critical_path.h>

#include "graph/shares.h"

namespace debrief::analysis {

namespace {

/// An operation with device work counts until that has ended.
TotalDuration total_work(const detail::MomentGraph& graph) {
  TotalDuration sum{};
  for (const Operation& operation : graph.profile().operations) {
    if (operation.is_work()) sum += Duration(operation.complete - operation.start);
  }
  for (const detail::DependencyTables::Wait& wait : graph.tables().waits) {
    if (graph.is_work(wait.actor)) sum -= Duration(wait.until - wait.since);
  }
  return std::max(sum, TotalDuration());
}

/// Follows the chain that sets the earliest time of `moment` back to its start, and adds the running time on
/// it to that of each kind. `none` stands for the outside threads.
void add_chain(const detail::MomentGraph& graph, detail::Moment moment, std::map<Index, Duration>& running) {
  using Edge = detail::MomentGraph::Edge;
  std::vector<bool> is_visited(graph.size());
  std::vector<Edge> edges;
  while (moment != none && !is_visited[moment]) {
    is_visited[moment] = true;
    graph.list_edges(moment, edges);
    if (edges.empty()) break;
    const Edge edge = std::ranges::max(
        edges, {}, [&](const Edge& each) { return graph.earliest(each.from) + each.running; });
    const Index kind = graph.is_operation(edge.actor) ? graph.profile().operations[edge.actor].kind : none;
    if (edge.running != 0) running[kind] += Duration(edge.running);
    moment = edge.from;
  }
}

Duration most_bound_work(const Profile& profile) {
  std::vector<TotalDuration> work(profile.placements.size());
  for (const Operation& operation : profile.operations) {
    if (operation.is_work() && operation.placement != none) work[operation.placement] += operation.duration();
  }
  for (const Suspension& each : profile.suspensions) {
    if (const Index placement = profile.operations[each.operation].placement; placement != none)
      work[placement] -= Duration(each.to - each.from);
  }
  TotalDuration most{};
  for (std::size_t row = 0; const Placement& placement : profile.placements) {
    const TotalDuration own = work[row++];
    if (!placement.has_all_cpus && !placement.processors.empty())
      most = std::max(most, own / static_cast<double>(placement.processors.size()));
  }
  return std::chrono::round<Duration>(std::min(most, TotalDuration(profile.end)));
}

/// For a profile whose dependencies are unknown.
std::optional<Parallelism> parallelism_of_direct_calls(const Graph& graph) {
  const Profile& profile = graph.profile();
  TotalDuration delays{};
  for (const Operation& operation : profile.operations) {
    if (!operation.is_work() || operation.track != profile.operations.front().track) return std::nullopt;
    delays += Duration(operation.start - operation.create);
  }
  if (100 * delays.count() >= static_cast<double>(profile.end)) return std::nullopt;
  const TotalDuration work = total_work(graph.moments());
  return Parallelism{work, Duration(profile.end), work.count() / static_cast<double>(profile.end), 1.0};
}

}  // namespace

std::optional<Parallelism> find_parallelism(const Graph& graph) {
  if (const std::optional<NoCriticalPath> absence = why_no_critical_path(graph.profile()))
    return absence == NoCriticalPath::DEPENDENCIES_UNKNOWN ? parallelism_of_direct_calls(graph)
                                                           : std::nullopt;
  const detail::MomentGraph& moments = graph.moments();
  const detail::Moment last = moments.end_of_span();
  // A region may outlast the operations.
  const Duration tail(graph.profile().end - moments.time_of(moments.last_completion()));
  std::map<Index, Duration> running;
  if (tail.count() != 0) running[none] = tail;
  add_chain(moments, last, running);

  Parallelism result{.work = total_work(moments),
                     .span = Duration(moments.earliest(last)) + tail,
                     .bound_work = most_bound_work(graph.profile()),
                     .unknown_dependencies = moments.tables().not_recorded_count};
  const auto span = static_cast<double>(result.span.count());
  result.average = ratio_of(result.work.count(), span);
  result.depends_on_threads = Shares(moments).divide_much_work();
  if (!result.depends_on_threads)
    result.speedup_bound = ratio_of(static_cast<double>(graph.profile().end),
                                    std::max(span, static_cast<double>(result.bound_work.count())));
  for (const auto& [kind, time] : running) result.kinds.push_back({unless_none(kind), time});
  std::ranges::stable_sort(result.kinds, std::greater(), &Parallelism::KindShare::running);
  return result;
}

}  // namespace debrief::analysis

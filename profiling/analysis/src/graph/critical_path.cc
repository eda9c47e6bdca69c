#include <debrief/analysis/critical_path.h>

#include <numeric>

#include "graph/moment_graph.h"

namespace debrief::analysis {

namespace {

using detail::Actor;
using detail::Moment;
using detail::MomentGraph;

/// Goes back in time from the end of the run, and charges each nanosecond to one part of the path.
class BackwardWalk {
 public:
  explicit BackwardWalk(const MomentGraph& graph)
      : graph_(graph), now_(graph.profile().end), is_visited_(graph.size()) {}

  CriticalPath from(Moment moment) && {
    path_.length = Duration(now_);
    charge(none, graph_.time_of(moment), &CriticalPath::outside);  // A region may outlast the operations.
    while (moment != none && !is_visited_[moment]) {
      is_visited_[moment] = true;
      moment = step_back(moment);
    }
    if (now_ != 0) charge(none, 0, &CriticalPath::unknown);
    return std::move(path_);
  }

 private:
  using Type = MomentGraph::Type;

  /// Goes back along the edge that came last, and returns the moment that it leads from.
  Moment step_back(Moment moment);
  /// Goes back over the time in which the edge's actor ran.
  void run_back(const MomentGraph::Edge& edge);
  /// Goes back to `time`, and charges the stretch to `part` and to the step of `actor`.
  void charge(Actor actor, Timestamp time, Duration CriticalPath::*part);

  const MomentGraph& graph_;
  Timestamp now_;
  std::vector<bool> is_visited_;
  CriticalPath path_;
};

void BackwardWalk::charge(Actor actor, Timestamp time, Duration CriticalPath::*part) {
  const Index operation = graph_.is_operation(actor) ? actor : none;
  const Duration length(std::max<Timestamp>(now_ - time, 0));
  if (length.count() == 0 && operation == none) return;
  if (path_.steps.empty() || path_.steps.front().operation != operation)
    path_.steps.push_front({.from = now_, .to = now_, .operation = operation});
  CriticalPath::Step& step = path_.steps.front();
  now_ -= length.count();
  step.from = now_;
  path_.*part += length;
  if (part == &CriticalPath::running || part == &CriticalPath::outside) step.running += length;
  if (part == &CriticalPath::queued) step.queued += length;
  if (part == &CriticalPath::outside) step.via = Via::OUTSIDE;
}

Moment BackwardWalk::step_back(Moment moment) {
  const Type type = graph_.type_of(moment);
  const Actor actor = graph_.actor_of(moment);
  const bool is_work = graph_.is_work(actor);
  const MomentGraph::Edge edge = graph_.last_edge(moment);
  const Actor later = path_.steps.empty() ? actor : path_.steps.front().operation;

  if (type == Type::READY && is_work) charge(actor, graph_.time_of(moment), &CriticalPath::queued);
  const bool has_cause = type == Type::READY || (type == Type::RESUMED && edge.actor != actor);
  const Via via = has_cause ? graph_.cause_of(moment).via : Via::WAIT;
  const bool is_unexplained = edge.via == Via::UNKNOWN || (type == Type::READY && via == Via::UNKNOWN) ||
                              (type == Type::RESUMED && graph_.waited_for_unknown(moment));
  if (!is_unexplained && type == Type::RESUMED && is_work) {
    charge(actor, edge.time, &CriticalPath::queued);
  } else if (type == Type::RESUMED && graph_.slept_in_kernel(moment)) {
    charge(none, edge.time, &CriticalPath::outside);
  } else if (!is_unexplained && edge.time < now_) {
    charge(later, edge.time, &CriticalPath::handover);
  }
  if (has_cause && !path_.steps.empty() && path_.steps.front().operation == (is_work ? actor : none))
    path_.steps.front().via = type == Type::RESUMED ? Via::WAIT : via;
  if (is_unexplained) charge(none, edge.time, &CriticalPath::unknown);
  if (edge.actor != none) run_back(edge);
  return edge.from;
}

void BackwardWalk::run_back(const MomentGraph::Edge& edge) {
  Timestamp resumed = edge.from != none ? graph_.time_of(edge.from) : 0;
  if (edge.from != none && graph_.type_of(edge.from) == Type::READY)
    resumed = graph_.profile().operations[edge.actor].start;
  if (resumed + edge.running < now_) charge(none, resumed + edge.running, &CriticalPath::unknown);
  charge(edge.actor, resumed,
         graph_.is_operation(edge.actor) ? &CriticalPath::running : &CriticalPath::outside);
}

std::vector<CriticalPath::KindShare> sum_steps_by_kind(const Profile& profile, const CriticalPath& path) {
  using Share = CriticalPath::KindShare;
  std::vector<Share> shares(profile.kinds.size());
  for (const CriticalPath::Step& step : path.steps) {
    if (step.operation == none) continue;
    const Index kind = profile.operations[step.operation].kind;
    Share& share = shares[kind];
    share.kind = kind;
    ++share.steps;
    share.running += step.running;
    share.queued += step.queued;
  }
  std::erase_if(shares, [](const Share& share) { return share.steps == 0; });
  shares.shrink_to_fit();
  std::ranges::stable_sort(shares, std::greater(),
                           [](const Share& share) { return share.running + share.queued; });
  return shares;
}

}  // namespace

std::optional<NoCriticalPath> why_no_critical_path(const Profile& profile) {
  if (profile.excerpt) return NoCriticalPath::EXCERPT;
  if (profile.one_in != 1) return NoCriticalPath::SAMPLED;
  if (std::ranges::none_of(profile.operations, &Operation::is_work)) return NoCriticalPath::NO_WORK;
  if (!profile.knows_dependencies) return NoCriticalPath::DEPENDENCIES_UNKNOWN;
  return std::nullopt;
}

std::string_view explain(NoCriticalPath reason) {
  switch (reason) {
    case NoCriticalPath::NO_WORK:
      return "no task or transfer has run";
    case NoCriticalPath::SAMPLED:
      return "only a sample of the operations was recorded";
    case NoCriticalPath::DEPENDENCIES_UNKNOWN:
      return "the dependencies between the operations are not all known";
    case NoCriticalPath::EXCERPT:
      return "this is only a part of the run";
  }
  return {};
}

std::optional<CriticalPath> find_critical_path(const Graph& graph) {
  if (why_no_critical_path(graph.profile())) return std::nullopt;
  const MomentGraph& moments = graph.moments();
  CriticalPath path = BackwardWalk(moments).from(moments.last_completion());
  path.kinds = sum_steps_by_kind(graph.profile(), path);
  return path;
}

std::vector<bool> CriticalPath::operations_on_it(const Profile& profile) const {
  std::vector<bool> is_on_it(profile.operations.size());
  for (const Step& step : steps) {
    if (step.operation != none) is_on_it.at(step.operation) = true;
  }
  return is_on_it;
}

std::vector<Index> CriticalPath::longest_steps(std::size_t most) const {
  std::vector<Index> chosen(steps.size());
  std::iota(chosen.begin(), chosen.end(), 0);
  if (chosen.size() <= most) return chosen;
  std::ranges::nth_element(chosen, chosen.begin() + static_cast<std::ptrdiff_t>(most), std::greater(),
                           [this](Index index) { return steps[index].to - steps[index].from; });
  chosen.resize(most);
  std::ranges::sort(chosen);
  return chosen;
}

}  // namespace debrief::analysis

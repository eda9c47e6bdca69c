#include "analysis/critical_path.h"

namespace {

using Node = Graph::Node;
using NodeType = Graph::NodeType;

/// The completion of the task or transfer for which `time_of(node)` is latest.
template <class TimeOf>
Node last_completion(const Profile& profile, TimeOf&& time_of) {
  Node last = none;
  for (Index index = 0; const Operation& operation : profile.operations) {
    const Node node = Graph::complete(index++);
    if (operation.is_work() && (last == none || time_of(node) >= time_of(last))) last = node;
  }
  return last;
}

/// Goes back in time, and accounts for each nanosecond once.
class Walk {
 public:
  explicit Walk(const Graph& graph)
      : graph_(graph), now_(graph.profile().elapsed), is_visited_(graph.size()) {}

  CriticalPath from(Node node) && {
    spend(none, graph_.time_of(node), &CriticalPath::outside);  // A region may outlast the operations.
    while (node != none && !is_visited_[node]) {
      is_visited_[node] = true;
      node = step_back(node);
    }
    if (now_ != 0) spend(none, 0, &CriticalPath::unknown);
    return std::move(path_);
  }

 private:
  Node step_back(Node node);
  /// Spends the time in which the edge's actor ran.
  void run_back(const Graph::Edge& edge);
  /// Moves back to `time`, in the step of `actor`.
  void spend(Index actor, Timestamp time, Timestamp CriticalPath::*account);

  const Graph& graph_;
  Timestamp now_;
  std::vector<bool> is_visited_;
  CriticalPath path_;
};

void Walk::spend(Index actor, Timestamp time, Timestamp CriticalPath::*account) {
  const Index operation = graph_.is_operation(actor) ? actor : none;
  const Timestamp length = std::max<Timestamp>(now_ - time, 0);
  if (length == 0 && operation == none) return;
  if (path_.steps.empty() || path_.steps.front().operation != operation)
    path_.steps.push_front({.from = now_, .to = now_, .operation = operation});
  CriticalPath::Step& step = path_.steps.front();
  step.from = now_ -= length;
  path_.*account += length;
  if (account == &CriticalPath::running || account == &CriticalPath::outside) step.running += length;
  if (account == &CriticalPath::queued) step.queued += length;
  if (account == &CriticalPath::outside) step.via = Via::OUTSIDE;
}

Node Walk::step_back(Node node) {
  const NodeType type = graph_.type_of(node);
  const Index actor = graph_.actor_of(node);
  const bool is_work = graph_.is_operation(actor) && graph_.profile().operations[actor].is_work();
  const Graph::Edge edge = graph_.last_edge(node);
  const Index owner = path_.steps.empty() ? actor : path_.steps.front().operation;

  if (type == NodeType::READY && is_work) spend(actor, graph_.time_of(node), &CriticalPath::queued);
  const bool has_cause = type == NodeType::READY || (type == NodeType::RESUMED && edge.actor != actor);
  const Via via = has_cause ? graph_.cause_of(node).via : Via::WAIT;
  const bool is_unexplained = edge.via == Via::UNKNOWN || (type == NodeType::READY && via == Via::UNKNOWN) ||
                              (type == NodeType::RESUMED && graph_.waits_for_unknown(node));
  if (!is_unexplained && type == NodeType::RESUMED && is_work) {
    spend(actor, edge.time, &CriticalPath::queued);
  } else if (!is_unexplained && edge.time < now_) {
    spend(owner, edge.time, &CriticalPath::handover);
  }
  if (has_cause && !path_.steps.empty() && path_.steps.front().operation == (is_work ? actor : none))
    path_.steps.front().via = type == NodeType::RESUMED ? Via::WAIT : via;
  if (is_unexplained) spend(none, edge.time, &CriticalPath::unknown);
  if (edge.actor != none) run_back(edge);
  return edge.from;
}

void Walk::run_back(const Graph::Edge& edge) {
  Timestamp resumed = edge.from != none ? graph_.time_of(edge.from) : 0;
  if (edge.from != none && graph_.type_of(edge.from) == NodeType::READY)
    resumed = graph_.profile().operations[edge.actor].start;
  if (resumed + edge.running < now_) spend(none, resumed + edge.running, &CriticalPath::unknown);
  spend(edge.actor, resumed,
        graph_.is_operation(edge.actor) ? &CriticalPath::running : &CriticalPath::outside);
}

}  // namespace

bool has_critical_path(const Profile& profile) {
  return profile.one_in == 1 && std::ranges::any_of(profile.operations, &Operation::is_work);
}

CriticalPath find_critical_path(const Graph& graph) {
  if (!has_critical_path(graph.profile())) return {};
  return Walk(graph).from(last_completion(graph.profile(), [&](Node node) { return graph.time_of(node); }));
}

std::vector<bool> critical_operations(const Profile& profile, const CriticalPath& path) {
  std::vector<bool> is_critical(profile.operations.size());
  for (const CriticalPath::Step& step : path.steps) {
    if (step.operation != none) is_critical[step.operation] = true;
  }
  return is_critical;
}

Span find_span(const Graph& graph) {
  Node node = last_completion(graph.profile(), [&](Node each) { return graph.earliest(each); });
  const Node latest = last_completion(graph.profile(), [&](Node each) { return graph.time_of(each); });
  const Timestamp tail = graph.profile().elapsed - graph.time_of(latest);
  Span span{graph.earliest(node) + tail, {}};
  if (tail != 0) span.running[none] = tail;
  std::vector<bool> is_visited(graph.size());
  std::vector<Graph::Edge> edges;
  while (node != none && !is_visited[node]) {
    is_visited[node] = true;
    graph.list_edges(node, edges);
    if (edges.empty()) break;
    const Graph::Edge edge = std::ranges::max(
        edges, {}, [&](const Graph::Edge& each) { return graph.earliest(each.from) + each.running; });
    if (edge.running != 0)
      span.running[graph.is_operation(edge.actor) ? graph.profile().operations[edge.actor].kind : none] +=
          edge.running;
    node = edge.from;
  }
  return span;
}

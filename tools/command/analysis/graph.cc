#include "analysis/graph.h"

using debrief::OperationKind;

Graph::NodeType Graph::type_of(Node node) const {
  if (node >= first_wait_) return node >= first_join_ ? NodeType::JOIN : NodeType::RESUMED;
  return node % 2 == 0 ? NodeType::READY : NodeType::COMPLETE;
}

Index Graph::actor_of(Node node) const {
  if (node < first_wait_) return node / 2;
  return node < first_join_ ? static_cast<Index>(waits()[node - first_wait_].task) : none;
}

Timestamp Graph::time_of(Node node) const {
  if (node >= first_join_) return joins_[node - first_join_].time;
  if (node >= first_wait_) return waits()[node - first_wait_].until;
  const Operation& operation = profile_.operations[node / 2];
  const bool is_ready = type_of(node) == NodeType::READY && operation.ready != never;
  return std::max<Timestamp>(is_ready ? operation.ready : operation.complete, 0);
}

Graph::Node Graph::resumption_of(const Blockage& blockage) const {
  const auto wait =
      std::ranges::lower_bound(waits(), std::pair<Key, Timestamp>(blockage.operation, blockage.to), {},
                               [](const WaitLink& each) { return std::pair(each.task, each.until); });
  const bool is_it = wait != waits().end() && wait->task == blockage.operation && wait->since <= blockage.to;
  return is_it ? first_wait_ + static_cast<Node>(wait - waits().begin()) : none;
}

double Graph::work() const {
  double sum = 0;
  for (const Operation& operation : profile_.operations) {
    if (operation.is_work()) sum += static_cast<double>(operation.complete - operation.start);
  }
  for (const WaitLink& wait : waits()) {
    if (is_operation(static_cast<Index>(wait.task)) && profile_.operations[wait.task].is_work())
      sum -= static_cast<double>(wait.until - wait.since);
  }
  return std::max(sum, 0.0);
}

Graph::Edge Graph::after(Node node, Via via) const {
  return node != unknown ? Edge{.from = node, .time = time_of(node), .via = via} : Edge();
}

std::size_t Graph::waits_until(Index actor, Timestamp time) const {
  const auto is_past = [&](const WaitLink& wait) {
    return std::pair(wait.task, wait.until) <= std::pair<Key, Timestamp>(actor, time);
  };
  std::size_t& count = last_wait_count_;  // Operations that were launched together have the same answer.
  if ((count != 0 && !is_past(waits()[count - 1])) || (count != waits().size() && is_past(waits()[count])))
    count = static_cast<std::size_t>(std::ranges::partition_point(waits(), is_past) - waits().begin());
  return count;
}

Graph::Edge Graph::progress(Index actor, Timestamp time, Via via, std::size_t wait_limit) const {
  if (actor == unknown) return {.time = time};
  Edge edge{.time = time, .actor = actor, .via = via};
  Timestamp resumed = 0;
  if (is_operation(actor)) {
    const Operation& operation = profile_.operations[actor];
    if (!operation.is_work()) return after(ready(actor), Via::SUBGRAPH);
    if (time > operation.complete) return after(complete(actor), via);
    edge.from = ready(actor);
    resumed = operation.start;
  }
  Timestamp stopped = time;
  if (!is_operation(actor) || has_waits_[actor]) {
    const std::size_t next = wait_limit != SIZE_MAX ? wait_limit : waits_until(actor, time);
    if (next != 0 && waits()[next - 1].task == actor) {
      edge.from = first_wait_ + static_cast<Node>(next - 1);
      resumed = waits()[next - 1].until;
    }
    // What is launched from outside while the outside threads wait comes from a callback.
    if (next != waits().size() && waits()[next].task == actor) stopped = std::min(time, waits()[next].since);
  }
  edge.running = std::max<Timestamp>(stopped - resumed, 0);
  return edge;
}

void Graph::list_origin(Index operation, std::vector<Edge>& edges) const {
  const Operation& launched = profile_.operations[operation];
  const auto [creator, precondition] = origins_[operation];
  if (creator != none && launched.create != never &&
      profile_.kinds[launched.kind].type != OperationKind::BARRIER_PHASE)
    edges.push_back(progress(creator, launched.create, is_operation(creator) ? Via::LAUNCH : Via::OUTSIDE));
  const bool is_step = is_operation(creator) && !profile_.operations[creator].is_work();
  if (precondition != none) edges.push_back(after(precondition, is_step ? Via::SUBGRAPH : Via::PRECONDITION));
}

// Flattened, as passing edges through memory is most of the cost.
[[gnu::flatten]] void Graph::list_edges(Node node, std::vector<Edge>& edges) const {
  edges.clear();
  const NodeType type = type_of(node);
  const Index actor = actor_of(node);
  if (type == NodeType::COMPLETE) return edges.push_back(progress(actor, time_of(node), Via::WAIT));
  if (type == NodeType::RESUMED) {
    const WaitLink& wait = waits()[node - first_wait_];
    edges.push_back(progress(actor, wait.since, Via::WAIT, node - first_wait_));
    if (wait.after != none) edges.push_back(after(static_cast<Node>(wait.after), Via::WAIT));
    return;
  }
  if (type == NodeType::READY) list_origin(actor, edges);
  for (const Link& link : rows_with(links_, node, &Link::target)) {
    if (link.via == Via::POISON)
      return edges.assign(1, progress(link.actor, link.time, link.via));  // Nothing else counts.
    if (link.via == Via::CALLBACK) {
      edges.push_back({.from = complete(link.actor), .time = link.time, .via = link.via});
    } else if (link.actor != none) {
      edges.push_back(progress(link.actor, link.time, link.via));
    }
    if (link.after != none) edges.push_back(after(link.after, link.via));
  }
}

Graph::Edge Graph::last_edge(Node node) const {
  if (node >= first_join_) return joins_[node - first_join_];
  list_edges(node, scratch_);
  Edge last;
  for (const Edge& edge : scratch_) {
    if (edge.time >= last.time && (edge.via != Via::UNKNOWN || last.via == Via::UNKNOWN)) last = edge;
  }
  return last;
}

Graph::Cause Graph::cause_of(Node node) const {
  constexpr int most_hops = 1000;
  const Index asker = actor_of(node);
  Edge edge = last_edge(node);
  const bool is_own =
      edge.via == Via::LAUNCH || edge.via == Via::OUTSIDE || (edge.actor == asker && edge.via == Via::WAIT);
  if (is_own && type_of(node) == NodeType::RESUMED) return {none, Via::UNKNOWN};
  if (is_own && origins_[asker].precondition == unknown) return {none, Via::UNKNOWN};
  Via via = edge.via;
  for (int hop = 0; hop < most_hops && (edge.actor != none || edge.from != none); ++hop) {
    if (edge.actor != none) return {is_operation(edge.actor) ? edge.actor : none, via};
    if (type_of(edge.from) == NodeType::COMPLETE) return {actor_of(edge.from), via};
    edge = last_edge(edge.from);
    if (via == Via::PRECONDITION || via == Via::WAIT) via = edge.via;
  }
  return {none, Via::UNKNOWN};
}

// Depth first, with a stack of its own because chains are as long as recordings. Clocks that are off can
// make a cycle, which is cut where it closes.
void Graph::evaluate() {
  enum State : std::uint8_t { NEW, OPEN, DONE };
  std::vector<State> states(size());
  earliest_.resize(size());
  std::deque<Node> stack;
  std::vector<Edge> edges;
  for (Node root = 0; root < size(); ++root) {
    for (stack.push_back(root); !stack.empty();) {
      const Node node = stack.back();
      const std::size_t height = stack.size();
      if (states[node] == DONE) {
        stack.pop_back();
        continue;
      }
      states[node] = OPEN;
      list_edges(node, edges);
      for (const Edge& edge : edges) {
        if (edge.from != none && states[edge.from] == NEW) stack.push_back(edge.from);
      }
      if (stack.size() != height) continue;
      if (node >= first_join_ && !edges.empty())
        joins_[node - first_join_] = std::ranges::max(edges, {}, &Edge::time);
      for (const Edge& edge : edges)
        earliest_[node] = std::max(earliest_[node], earliest(edge.from) + edge.running);
      earliest_[node] = std::min(earliest_[node], time_of(node));
      states[node] = DONE;
    }
  }
}

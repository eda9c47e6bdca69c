#include "graph/moment_graph.h"

namespace debrief::analysis::detail {

MomentGraph::MomentGraph(const Profile& profile)
    : profile_(profile), tables_(*profile.dependencies), last_edges_of_joins_(tables_.joins) {
  for (const Timestamp time : find_earliest_times()) earliest_.push_back(time);
  find_last_completions();
}

Timestamp MomentGraph::time_of(Moment moment) const {
  if (moment >= tables_.first_join) return last_edges_of_joins_[moment - tables_.first_join].time;
  if (moment >= tables_.first_wait) return wait_at(moment).until;
  const Operation& operation = profile_.operations[moment / 2];
  const bool is_ready = type_of(moment) == Type::READY && operation.ready != never;
  return std::max<Timestamp>(is_ready ? operation.ready : operation.complete, 0);
}

void MomentGraph::find_last_completions() {
  Timestamp latest = never;
  Timestamp span = never;
  for (Index index = 0; const Operation& operation : profile_.operations) {
    const Moment moment = complete_moment(index++);
    if (!operation.is_work()) continue;
    if (operation.complete >= latest) {
      last_completion_ = moment;
      latest = operation.complete;
    }
    if (earliest(moment) >= span) {
      end_of_span_ = moment;
      span = earliest(moment);
    }
  }
}

Moment MomentGraph::resumption_of(const Suspension& suspension) const {
  const DependencyTables::Waits& waits = tables_.waits;
  const auto wait =
      std::ranges::lower_bound(waits, std::pair(suspension.operation, suspension.to), {},
                               [](const Wait& each) { return std::pair(each.actor, each.until); });
  const bool is_it =
      wait != waits.end() && (*wait).actor == suspension.operation && (*wait).since <= suspension.to;
  return is_it ? tables_.first_wait + static_cast<Moment>(wait - waits.begin()) : none;
}

MomentGraph::Edge MomentGraph::edge_from(Moment moment, Via via) const {
  return moment != not_recorded ? Edge{.from = moment, .time = time_of(moment), .via = via} : Edge();
}

[[gnu::noinline, gnu::flatten]] std::size_t MomentGraph::search_waits(Actor actor, Timestamp time) const {
  const auto later =
      std::ranges::upper_bound(tables_.waits, std::pair(actor, time), {},
                               [](const Wait& each) { return std::pair(each.actor, each.until); });
  return static_cast<std::size_t>(later - tables_.waits.begin());
}

std::size_t MomentGraph::waits_until(Actor actor, Timestamp time) const {
  const DependencyTables::Waits& waits = tables_.waits;
  const auto is_past = [&](const Wait& wait) {
    return std::pair(wait.actor, wait.until) <= std::pair(actor, time);
  };
  std::size_t count = waits_hint_.load(std::memory_order_relaxed);
  if ((count != 0 && !is_past(waits[count - 1])) || (count != waits.size() && is_past(waits[count]))) {
    count = search_waits(actor, time);
    waits_hint_.store(count, std::memory_order_relaxed);
  }
  return count;
}

MomentGraph::Edge MomentGraph::progress(Actor actor, Timestamp time, Via via,
                                        std::size_t waits_before) const {
  if (actor == not_recorded) return {.time = time};
  Edge edge{.time = time, .actor = actor, .via = via};
  Timestamp resumed = 0;
  if (is_operation(actor)) {
    const Operation& operation = profile_.operations[actor];
    if (!operation.is_work()) return edge_from(ready_moment(actor), Via::SUBGRAPH);
    if (time > operation.complete) return edge_from(complete_moment(actor), via);
    edge.from = ready_moment(actor);
    resumed = operation.start;
  }
  Timestamp stopped = time;
  if (!is_operation(actor) || tables_.has_waits[actor]) {
    const DependencyTables::Waits& waits = tables_.waits;
    const std::size_t next = waits_before != SIZE_MAX ? waits_before : waits_until(actor, time);
    if (next != 0 && waits[next - 1].actor == actor) {
      edge.from = tables_.first_wait + static_cast<Moment>(next - 1);
      resumed = waits[next - 1].until;
    }
    // Old recordings count all the outside threads as one, which can then act during a wait.
    if (next != waits.size() && waits[next].actor == actor) stopped = std::min(time, waits[next].since);
  }
  edge.running = std::max<Timestamp>(stopped - resumed, 0);
  return edge;
}

bool MomentGraph::ends_wait_on_device(Moment moment) const {
  if (type_of(moment) != Type::RESUMED) return false;
  const Wait wait = wait_at(moment);
  return is_work(wait.actor) && wait.after < not_recorded && wait.until > wait.since &&
         wait.after == tables_.origins[wait.actor].precondition &&
         wait.since >= profile_.operations[wait.actor].end;
}

bool MomentGraph::has_waited_on_device(Index operation) const {
  if (!tables_.has_waits[operation]) return false;
  for (std::size_t count = search_waits(operation, INT64_MAX);
       count != 0 && tables_.waits[count - 1].actor == operation; --count) {
    if (ends_wait_on_device(tables_.first_wait + static_cast<Moment>(count - 1))) return true;
    if (tables_.waits[count - 1].since < profile_.operations[operation].end) break;
  }
  return false;
}

Via MomentGraph::via_launch_by(Actor creator) const {
  if (!is_operation(creator)) return Via::OUTSIDE;
  return profile_.kinds[profile_.operations[creator].kind].is_callback() ? Via::CALLBACK : Via::LAUNCH;
}

template <class Visit>
void MomentGraph::visit_origin(Index operation, Visit& visit) const {
  const Operation& launched = profile_.operations[operation];
  const auto [creator, precondition] = tables_.origins[operation];
  if (creator != none && launched.create != never &&
      profile_.kinds[launched.kind].type != OperationKind::BARRIER_PHASE)
    visit(progress(creator, launched.create, via_launch_by(creator)));
  const bool is_step = is_operation(creator) && !is_work(creator);
  if (precondition != none) visit(edge_from(precondition, is_step ? Via::SUBGRAPH : Via::PRECONDITION));
}

template <class Visit>
void MomentGraph::visit_edges(Moment moment, Visit visit) const {
  const Type type = type_of(moment);
  const Actor actor = actor_of(moment);
  if (type == Type::COMPLETE) return visit(progress(actor, time_of(moment), Via::WAIT));
  if (type == Type::RESUMED) {
    const Wait& wait = wait_at(moment);
    visit(progress(actor, wait.since, Via::WAIT, moment - tables_.first_wait));
    if (wait.after != none && wait.after != processor_free && wait.after != kernel_sleep)
      visit(edge_from(wait.after, Via::WAIT));
    return;
  }
  const auto links = links_to(moment);
  // Poison triggers an event at once, whatever else it was to wait for.
  for (const Link& link : links) {
    if (link.via == Via::POISON) return visit(progress(link.actor, link.time, Via::POISON));
  }
  if (type == Type::READY) visit_origin(actor, visit);
  for (const Link& link : links) {
    if (link.via == Via::CALLBACK && link.actor != none) {
      visit(Edge{.from = complete_moment(link.actor), .time = link.time, .via = link.via});
    } else if (link.actor != none) {
      visit(progress(link.actor, link.time, link.via));
    }
    if (link.after != none) visit(edge_from(link.after, link.via));
  }
}

// Flattened, since passing edges between calls through memory would be most of the cost.
[[gnu::flatten]] void MomentGraph::list_edges(Moment moment, std::vector<Edge>& edges) const {
  edges.clear();
  visit_edges(moment, [&](const Edge& edge) { edges.push_back(edge); });
}

[[gnu::flatten]] MomentGraph::Edge MomentGraph::last_edge(Moment moment) const {
  if (moment >= tables_.first_join) return last_edges_of_joins_[moment - tables_.first_join];
  Edge last;
  visit_edges(moment, [&](const Edge& edge) {
    if (edge.time >= last.time && (edge.via != Via::UNKNOWN || last.via == Via::UNKNOWN)) last = edge;
  });
  return last;
}

Cause MomentGraph::cause_of(Moment moment) const {
  constexpr int most_hops = 1000;  // A damaged file can hold a cycle.
  const Actor waiter = actor_of(moment);
  Edge edge = last_edge(moment);
  // Its own launch or progress came last. That explains no wait, nor a start whose precondition is missing.
  const bool is_own =
      edge.via == Via::LAUNCH || edge.via == Via::OUTSIDE || (edge.actor == waiter && edge.via == Via::WAIT);
  if (is_own && (type_of(moment) == Type::RESUMED || tables_.origins[waiter].precondition == not_recorded))
    return {};
  Via via = edge.via;
  for (int hop = 0; hop < most_hops && (edge.actor != none || edge.from != none); ++hop) {
    if (edge.actor != none) return {unless_none(is_operation(edge.actor) ? edge.actor : none), via};
    if (type_of(edge.from) == Type::COMPLETE) return {actor_of(edge.from), via};
    edge = last_edge(edge.from);
    if (via == Via::PRECONDITION || via == Via::WAIT) via = edge.via;
  }
  return {};
}

// Depth first, with a stack of its own because a chain can be as long as the recording. Clocks that disagree
// can make a cycle, which is cut where it closes.
[[gnu::flatten]] std::vector<Timestamp> MomentGraph::find_earliest_times() {
  enum State : std::uint8_t { NEW, OPEN, DONE };
  std::vector<State> states(size());
  std::vector<Timestamp> times(size());
  std::vector<Moment> stack;
  // Pushes the new moments that this one follows; or if there are none, finishes it.
  const auto examine = [&](Moment moment) {
    states[moment] = OPEN;
    const std::size_t height = stack.size();
    const bool is_join = moment >= tables_.first_join;
    std::optional<Edge> last;
    Timestamp time = 0;
    visit_edges(moment, [&](const Edge& edge) {
      if (edge.from != none && states[edge.from] == NEW) stack.push_back(edge.from);
      time = std::max(time, (edge.from != none ? times[edge.from] : 0) + edge.running);
      if (is_join && (!last || edge.time > last->time)) last = edge;
    });
    if (stack.size() != height) return;
    if (last) last_edges_of_joins_[moment - tables_.first_join] = *last;
    times[moment] = std::min(time, time_of(moment));
    states[moment] = DONE;
  };
  for (Moment root = 0; root < size(); ++root) {
    for (stack.push_back(root); !stack.empty();) {
      if (states[stack.back()] != DONE) examine(stack.back());
      if (states[stack.back()] == DONE) stack.pop_back();
    }
  }
  return times;
}

}  // namespace debrief::analysis::detail

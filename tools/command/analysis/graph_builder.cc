// Turns the keys that a recording speaks in into nodes and actors.
#include <boost/sort/pdqsort/pdqsort.hpp>

#include "analysis/event_index.h"
#include "analysis/graph.h"

using debrief::EventLink;
using debrief::OperationKind;

class GraphBuilder {
 public:
  explicit GraphBuilder(Graph& graph) : graph_(graph), profile_(graph.profile_), events_(most_events()) {}

  void build() {
    index_events();
    resolve_origins();
    resolve_links();
    resolve_waits();
    std::ranges::sort(graph_.links_, {}, &Graph::Link::target);
    graph_.joins_.resize(join_count_);
  }

 private:
  using Node = Graph::Node;
  using Entry = EventIndex::Entry;
  using Drain = std::pair<Index, Timestamp>;  // Of which program, and when it ended.

  Node new_join() { return graph_.first_join_ + join_count_++; }
  Index operation_count() const { return static_cast<Index>(profile_.operations.size()); }

  Node node_for(Key event) {
    if (event == 0) return none;
    const Entry* entry = events_.find(event);
    if (entry == nullptr) ++graph_.unknown_count_;
    return entry != nullptr ? entry->node : Graph::unknown;
  }
  Index actor_for(Key task) {
    if (task >= WaitLink::outside(UINT16_MAX))
      return operation_count() + static_cast<Index>(UINT64_MAX - task);
    if (task != last_task_.first) {  // Many in a row are the same.
      const Entry* entry = events_.find(task);
      last_task_ = {task, entry != nullptr && entry->operation != none ? entry->operation : Graph::unknown};
    }
    return last_task_.second;
  }

  /// The program's first from then on, if any.
  static Index next_drain(const std::vector<Drain>& drains, Drain from) {
    const auto drain = std::ranges::lower_bound(drains, from);
    return drain != drains.end() && drain->first == from.first ? static_cast<Index>(drain - drains.begin())
                                                               : none;
  }

  std::size_t most_events() const;
  void index_events();
  void resolve_origins();
  void resolve_links();
  void link_to_callback(Index launched, Key subject);
  void resolve_waits();
  Node join_drains(const std::vector<Drain>& drains);

  Graph& graph_;
  Profile& profile_;
  EventIndex events_;
  Node join_count_ = 0;
  std::pair<Key, Index> last_task_{0, none};
};

std::size_t GraphBuilder::most_events() const {
  if (profile_.waits.size() + profile_.links.size() > none / 4)
    throw debrief::LimitError("a recording this large cannot be analysed");
  std::size_t count = operation_count();
  for (Key last = 0; const OrderLink& link : profile_.links)
    count += std::exchange(last, link.event) != link.event ? 1 : 0;
  return count;
}

void GraphBuilder::index_events() {
  graph_.first_wait_ = 2 * operation_count();
  graph_.first_join_ = graph_.first_wait_ + static_cast<Node>(profile_.waits.size());
  for (Index index = 0; const Operation& operation : profile_.operations) {
    events_.expect(profile_.operations, index, &Operation::event);
    const OperationKind type = profile_.kinds[operation.kind].type;
    const bool is_join = operation.has_run() && !operation.is_work();
    const Node node = is_join ? new_join() : Graph::complete(index);
    if (is_join && type == OperationKind::SUBGRAPH)
      graph_.links_.push_back({node, Graph::ready(index), none, Via::SUBGRAPH, 0});
    if (operation.event != 0) events_.add({operation.event, node, index});
    ++index;
  }
  for (const OrderLink& link : profile_.links) {
    if (link.event != 0 && events_.find(link.event) == nullptr) events_.add({link.event, new_join(), none});
  }
}

void GraphBuilder::resolve_origins() {
  graph_.origins_.reserve(operation_count());
  for (const Operation& operation : profile_.operations) {
    events_.expect(profile_.operations, graph_.origins_.size(), &Operation::precondition);
    const Key creator = operation.creator != 0 ? operation.creator
                                               : WaitLink::outside(profile_.places[operation.process].node);
    // An event that is not known matters only if the operation had to wait for it.
    const bool matters =
        operation.precondition != 0 && ((operation.has_run() && operation.ready != operation.create) ||
                                        events_.find(operation.precondition) != nullptr);
    graph_.origins_.push_back({actor_for(creator), matters ? node_for(operation.precondition) : none});
    if (graph_.origins_.back().creator == Graph::unknown) ++graph_.unknown_count_;
  }
}

void GraphBuilder::resolve_links() {
  constexpr std::array vias{Via::MERGE, Via::USER_EVENT, Via::BARRIER, Via::SUBGRAPH, Via::SUBGRAPH,
                            Via::WAIT,  Via::DRAIN,      Via::BARRIER, Via::POISON};
  for (; !profile_.links.empty(); profile_.links.pop_front()) {
    events_.expect(profile_.links, 0, &OrderLink::after);
    const OrderLink& link = profile_.links.front();
    const Entry* entry = events_.find(link.event);
    if (entry == nullptr) continue;
    const bool is_operation = entry->operation != none;
    if (link.kind == EventLink::CALLBACK) {
      if (is_operation) link_to_callback(entry->operation, link.task);
      continue;
    }
    const bool is_unstarted = is_operation && !profile_.operations[entry->operation].has_run();
    const bool leads_to_ready =
        link.kind == EventLink::POISON ? is_unstarted : link.kind == EventLink::STEP && is_operation;
    if (!leads_to_ready && entry->node < graph_.first_join_) continue;
    graph_.links_.push_back({leads_to_ready ? Graph::ready(entry->operation) : entry->node,
                             node_for(link.after), link.task != 0 ? actor_for(link.task) : none,
                             vias.at(link.kind), link.time});
  }
}

void GraphBuilder::link_to_callback(Index launched, Key subject) {
  const Index actor = actor_for(subject);
  if (!graph_.is_operation(actor)) return;
  graph_.origins_[launched].creator = none;
  graph_.links_.push_back(
      {Graph::ready(launched), none, actor, Via::CALLBACK, profile_.operations[launched].create});
}

void GraphBuilder::resolve_waits() {
  std::vector<Drain> drains;  // Those that something came after.
  for (const WaitLink& wait : profile_.waits) {
    if (wait.is_drain() && wait.until < profile_.elapsed)
      drains.emplace_back(wait.drained_program(), wait.until);
  }
  std::ranges::sort(drains);
  const Node first_drain = join_drains(drains);

  graph_.has_waits_.resize(operation_count());
  for (std::size_t index = 0; WaitLink & wait : profile_.waits) {
    events_.expect(profile_.waits, index++, &WaitLink::after);
    wait.task = actor_for(wait.task);
    if (wait.task < operation_count()) graph_.has_waits_[wait.task] = true;
    if (wait.is_drain()) {
      const Index drain = next_drain(drains, {wait.drained_program(), wait.until});
      wait.after = drain != none ? first_drain + drain : none;
    } else {
      wait.after =
          wait.since != wait.until || events_.find(wait.after) != nullptr ? node_for(wait.after) : none;
    }
  }
  // They are nearly in order, which is the worst case of std::sort.
  boost::sort::pdqsort(
      profile_.waits.begin(), profile_.waits.end(), [](const WaitLink& one, const WaitLink& other) {
        return std::tie(one.task, one.until, one.since) < std::tie(other.task, other.until, other.since);
      });
}

/// Each drain follows its program's last, and what that program completed between the two.
Graph::Node GraphBuilder::join_drains(const std::vector<Drain>& drains) {
  const Node first = graph_.first_join_ + join_count_;
  for (std::size_t i = 0; i < drains.size(); ++i) {
    const Node join = new_join();
    if (i != 0 && drains[i - 1].first == drains[i].first)
      graph_.links_.push_back({join, join - 1, none, Via::DRAIN, 0});
  }
  for (Index index = 0; !drains.empty() && index < operation_count(); ++index) {
    const Operation& operation = profile_.operations[index];
    const Index drain = next_drain(drains, {profile_.places[operation.process].program, operation.complete});
    if (operation.is_work() && drain != none)
      graph_.links_.push_back({first + drain, Graph::complete(index), none, Via::DRAIN, 0});
  }
  return first;
}

Graph::Graph(Profile& profile) : profile_(profile) {
  GraphBuilder(*this).build();
  evaluate();
}

// Turns the keys that a recording speaks in into nodes and actors.
#include "analysis/graph.h"

using debrief::EventLink;
using debrief::OperationKind;

class GraphBuilder {
 public:
  explicit GraphBuilder(Graph& graph) : graph_(graph), profile_(graph.profile_) {}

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

  struct Entry {
    Key event;
    Node node;
    Index operation;
  };

  Node new_join() { return graph_.first_join_ + join_count_++; }
  Index operation_count() const { return static_cast<Index>(profile_.operations.size()); }

  const Entry* find(Key event) const {
    const auto found = std::ranges::lower_bound(entries_, event, {}, &Entry::event);
    return found != entries_.end() && found->event == event ? &*found : nullptr;
  }
  Node node_for(Key event) {
    if (event == 0) return none;
    const Entry* entry = find(event);
    if (entry == nullptr) ++graph_.unknown_count_;
    return entry != nullptr ? entry->node : Graph::unknown;
  }
  Index actor_for(Key task) {
    if (task >= WaitLink::outside(UINT16_MAX))
      return operation_count() + static_cast<Index>(UINT64_MAX - task);
    if (task != last_task_.first) {  // Many in a row are the same.
      const Entry* entry = find(task);
      last_task_ = {task, entry != nullptr && entry->operation != none ? entry->operation : Graph::unknown};
    }
    return last_task_.second;
  }

  void index_events();
  void resolve_origins();
  void resolve_links();
  void resolve_waits();
  Node join_drains(const std::vector<Timestamp>& times);

  Graph& graph_;
  Profile& profile_;
  std::vector<Entry> entries_;  // In order of event.
  Node join_count_ = 0;
  std::pair<Key, Index> last_task_{0, none};
};

void GraphBuilder::index_events() {
  if (profile_.waits.size() + profile_.links.size() > none / 4)
    throw debrief::LimitError("a recording this large cannot be analysed");
  graph_.first_wait_ = 2 * operation_count();
  graph_.first_join_ = graph_.first_wait_ + static_cast<Node>(profile_.waits.size());
  entries_.reserve(operation_count());
  for (Index index = 0; const Operation& operation : profile_.operations) {
    const OperationKind type = profile_.kinds[operation.kind].type;
    const bool is_join = operation.has_run() && !operation.is_work();
    const Node node = is_join ? new_join() : Graph::complete(index);
    if (is_join && type == OperationKind::SUBGRAPH)
      graph_.links_.push_back({node, Graph::ready(index), none, Via::SUBGRAPH, 0});
    if (operation.event != 0) entries_.push_back({operation.event, node, index});
    ++index;
  }
  std::ranges::sort(entries_, {}, &Entry::event);

  std::vector<Key> others;
  for (const OrderLink& link : profile_.links) {
    const bool is_repeat = !others.empty() && others.back() == link.event;
    if (!is_repeat && link.event != 0 && find(link.event) == nullptr) others.push_back(link.event);
  }
  std::ranges::sort(others);
  others.erase(std::ranges::unique(others).begin(), others.end());
  const auto operations_end = std::ssize(entries_);
  entries_.reserve(entries_.size() + others.size());
  for (const Key event : others) entries_.push_back({event, new_join(), none});
  std::ranges::inplace_merge(entries_, entries_.begin() + operations_end, {}, &Entry::event);
}

void GraphBuilder::resolve_origins() {
  graph_.origins_.reserve(operation_count());
  for (const Operation& operation : profile_.operations) {
    const Key creator = operation.creator != 0
                            ? operation.creator
                            : WaitLink::outside(profile_.processes[operation.process].node);
    // An event that is not known matters only if the operation had to wait for it.
    const bool matters = operation.precondition != 0 &&
                         (operation.ready != operation.create || find(operation.precondition) != nullptr);
    graph_.origins_.push_back({actor_for(creator), matters ? node_for(operation.precondition) : none});
    if (graph_.origins_.back().creator == Graph::unknown) ++graph_.unknown_count_;
  }
}

void GraphBuilder::resolve_links() {
  constexpr std::array vias{Via::MERGE, Via::USER_EVENT, Via::BARRIER, Via::SUBGRAPH, Via::SUBGRAPH};
  for (; !profile_.links.empty(); profile_.links.pop_front()) {
    const OrderLink& link = profile_.links.front();
    const Entry* entry = find(link.event);
    if (entry == nullptr) continue;
    const bool is_step = link.kind == EventLink::STEP && entry->operation != none;
    if (!is_step && entry->node < graph_.first_join_) continue;  // It was cancelled before it began.
    graph_.links_.push_back({is_step ? Graph::ready(entry->operation) : entry->node, node_for(link.after),
                             link.task != 0 ? actor_for(link.task) : none, vias.at(link.kind), link.time});
  }
}

void GraphBuilder::resolve_waits() {
  std::vector<Timestamp> drains;  // Those that something came after.
  for (const WaitLink& wait : profile_.waits) {
    if (wait.after == WaitLink::everything && wait.until < profile_.elapsed) drains.push_back(wait.until);
  }
  std::ranges::sort(drains);
  const Node first_drain = join_drains(drains);

  graph_.has_waits_.resize(operation_count());
  for (WaitLink& wait : profile_.waits) {
    wait.task = actor_for(wait.task);
    if (wait.task < operation_count()) graph_.has_waits_[wait.task] = true;
    if (wait.after == WaitLink::everything) {
      const auto drain = std::ranges::lower_bound(drains, wait.until);
      wait.after = drain != drains.end() ? first_drain + static_cast<Node>(drain - drains.begin()) : none;
    } else {
      wait.after = wait.since != wait.until || find(wait.after) != nullptr ? node_for(wait.after) : none;
    }
  }
  const auto order = [](const WaitLink& wait) { return std::tuple(wait.task, wait.until, wait.since); };
  std::ranges::sort(profile_.waits, {}, order);
}

/// Each drain follows the one before it, and what completed between the two.
Graph::Node GraphBuilder::join_drains(const std::vector<Timestamp>& times) {
  const Node first = graph_.first_join_ + join_count_;
  for (std::size_t i = 0; i < times.size(); ++i) {
    if (const Node join = new_join(); i != 0) graph_.links_.push_back({join, join - 1, none, Via::DRAIN, 0});
  }
  for (Index index = 0; !times.empty() && index < operation_count(); ++index) {
    const Operation& operation = profile_.operations[index];
    const auto drain = std::ranges::lower_bound(times, operation.complete);
    if (!operation.is_work() || drain == times.end()) continue;
    graph_.links_.push_back(
        {first + static_cast<Node>(drain - times.begin()), Graph::complete(index), none, Via::DRAIN, 0});
  }
  return first;
}

Graph::Graph(Profile& profile) : profile_(profile) {
  GraphBuilder(*this).build();
  evaluate();
}

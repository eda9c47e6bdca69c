#include "export/arrows.h"

namespace {

/// A barrier between two steps of N tasks would have N * N arrows. So only the first to depend on an event
/// gets an arrow from each of its inputs, if they are more than this.
constexpr std::size_t most_repeated = 64;

class Finder {
 public:
  Finder(const Graph& graph, Window window) : graph_(graph), window_(window), is_expanded_(graph.size()) {}

  bool is_shown(Index index) const {
    if (!graph_.is_operation(index)) return false;
    const Operation& operation = graph_.profile().operations[index];
    return operation.is_work() && window_.overlaps(operation.start, operation.complete);
  }

  void add_arrows_to(Graph::Node node, Index blockage) {
    const Index consumer = graph_.actor_of(node);
    if (!find_producers(node)) {
      producers_ = {graph_.cause_of(node).operation};
      ++arrows.thinned;
    }
    std::ranges::sort(producers_);
    producers_.erase(std::unique(producers_.begin(), producers_.end()), producers_.end());
    for (const Index producer : producers_) {
      if (producer != consumer && is_shown(producer)) arrows.all.push_back({producer, consumer, blockage});
    }
  }

  Arrows arrows;

 private:
  /// Returns false if too many have been found before.
  bool find_producers(Graph::Node start) {
    producers_.clear();
    std::size_t repeated = 0;
    for (open_ = {start}; !open_.empty();) {
      const Graph::Node node = open_.back();
      open_.pop_back();
      if (is_expanded_[node] && (repeated += graph_.link_count(node) + 1) > most_repeated + 1) return false;
      is_expanded_[node] = true;
      graph_.list_edges(node, edges_);
      for (const Graph::Edge& edge : edges_) {
        if (edge.via == Via::LAUNCH || edge.via == Via::OUTSIDE) continue;
        if (edge.actor != none) {
          producers_.push_back(edge.actor);
        } else if (edge.from != none && graph_.type_of(edge.from) == Graph::NodeType::COMPLETE) {
          producers_.push_back(graph_.actor_of(edge.from));
        } else if (edge.from != none &&
                   (graph_.type_of(edge.from) == Graph::NodeType::JOIN || node != start)) {
          open_.push_back(edge.from);
        }
      }
    }
    return true;
  }

  const Graph& graph_;
  const Window window_;
  std::vector<bool> is_expanded_;
  std::vector<Graph::Node> open_;
  std::vector<Graph::Edge> edges_;
  std::vector<Index> producers_;
};

}  // namespace

Arrows find_arrows(const Graph& graph, Window window) {
  const Profile& profile = graph.profile();
  Finder finder(graph, window);
  for (Index index = 0, blockage = 0; index < profile.operations.size(); ++index) {
    const bool is_shown = finder.is_shown(index);
    if (is_shown) finder.add_arrows_to(Graph::ready(index), none);
    for (; blockage < profile.blockages.size() && profile.blockages[blockage].operation == index;
         ++blockage) {
      const Graph::Node resumed = graph.resumption_of(profile.blockages[blockage]);
      if (is_shown && resumed != none) finder.add_arrows_to(resumed, blockage);
    }
  }
  return std::move(finder.arrows);
}

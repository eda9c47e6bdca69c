// The dependencies between operations, found by looking through the joins between them.
#include "graph/moment_graph.h"

namespace debrief::analysis {

namespace {

class DependencyFinder {
 public:
  DependencyFinder(const detail::MomentGraph& graph, Window window, std::uint64_t spare_pairs)
      : graph_(graph), window_(window), spare_pairs_(spare_pairs), last_search_(graph.size(), none) {}

  bool is_in_window(detail::Actor actor) const {
    if (!graph_.is_work(actor)) return false;
    const Operation& operation = graph_.profile().operations[actor];
    return window_.overlaps(operation.start, operation.complete);
  }

  void add_dependencies_of(detail::Moment moment, Index suspension) {
    const Index consumer = graph_.actor_of(moment);
    if (!find_producers(moment)) {
      producers_ = {graph_.cause_of(moment).operation.value_or(none)};
      ++found.thinned;
    }
    std::ranges::sort(producers_);
    producers_.erase(std::unique(producers_.begin(), producers_.end()), producers_.end());
    for (const Index producer : producers_) {
      if (producer != consumer && is_in_window(producer))
        found.all.push_back({producer, consumer, suspension});
    }
  }

  Dependencies found;

 private:
  using Type = detail::MomentGraph::Type;
  static constexpr std::size_t most_repeated = 64;

  /// Gives up, and returns false, once it has met more than `most_repeated` inputs that an earlier call
  /// found, and no spare pairs are left.
  bool find_producers(detail::Moment start) {
    producers_.clear();
    std::size_t repeated = 0;
    for (open_ = {start}; !open_.empty();) {
      const detail::Moment moment = open_.back();
      open_.pop_back();
      const detail::Moment earlier = std::exchange(last_search_[moment], start);
      if (earlier == start) continue;
      if (earlier != none) {
        const std::size_t inputs = graph_.link_count(moment) + 1;
        if ((repeated += inputs) > most_repeated + 1 && !take_spare_pairs(inputs)) return false;
      }
      graph_.list_edges(moment, edges_);
      for (const detail::MomentGraph::Edge& edge : edges_) {
        if (edge.via == Via::LAUNCH || edge.via == Via::OUTSIDE) continue;
        if (edge.actor != none) {
          producers_.push_back(edge.actor);
        } else if (edge.from != none && graph_.type_of(edge.from) == Type::COMPLETE) {
          producers_.push_back(graph_.actor_of(edge.from));
        } else if (edge.from != none && (graph_.type_of(edge.from) == Type::JOIN || moment != start)) {
          open_.push_back(edge.from);
        }
      }
    }
    return true;
  }

  bool take_spare_pairs(std::uint64_t count) {
    if (count > spare_pairs_) return false;
    spare_pairs_ -= count;
    return true;
  }

  const detail::MomentGraph& graph_;
  const Window window_;
  std::uint64_t spare_pairs_;
  std::vector<detail::Moment> last_search_;  // For each moment, the start of the last search that met it.
  std::vector<detail::Moment> open_;
  std::vector<detail::MomentGraph::Edge> edges_;
  std::vector<detail::Actor> producers_;
};

}  // namespace

Dependencies find_dependencies(const Graph& graph, Window window, std::uint64_t spare_pairs) {
  const std::deque<Suspension>& suspensions = graph.profile().suspensions;
  DependencyFinder finder(graph.moments(), window, spare_pairs);
  for (Index operation = 0, row = 0; operation < graph.profile().operations.size(); ++operation) {
    const bool is_wanted = finder.is_in_window(operation);
    if (is_wanted) finder.add_dependencies_of(detail::ready_moment(operation), none);
    for (; row < suspensions.size() && suspensions[row].operation == operation; ++row) {
      const detail::Moment resumed = is_wanted ? graph.moments().resumption_of(suspensions[row]) : none;
      if (resumed != none) finder.add_dependencies_of(resumed, row);
    }
  }
  return std::move(finder.found);
}

}  // namespace debrief::analysis

#include "watchdog/wait_graph.h"

#include "barriers/barriers.h"
#include "events/event_table.h"

namespace debrief::detail {

WaitGraph::WaitGraph(EventTable& events, const Barriers& barriers) {
  events.for_each_pending([this](const EventProducer& producer, const WaiterList& waiters) {
    if (producer.role() == EventProducer::OPERATION) operations_.push_back(producer.event());
    add(producer.event(), waiters);
  });
  barriers.for_each_pending([this](EventId phase, const WaiterList& waiters) { add(phase, waiters); });
}

void WaitGraph::add(EventId event, const WaiterList& waiters) {
  waiters.for_each([&](const Waiter& waiter) {
    const EventId later = waiter.holds_up();
    if (!later.exists()) return awaited_from_outside_.push_back(event);
    successors_.emplace(event, later);
    predecessors_.emplace(later, event);
  });
}

std::set<EventId> WaitGraph::reachable(std::vector<EventId> frontier, const Edges& edges) {
  std::set<EventId> found;
  while (!frontier.empty()) {
    const EventId event = frontier.back();
    frontier.pop_back();
    if (!found.insert(event).second) continue;
    for (auto [edge, end] = edges.equal_range(event); edge != end; ++edge) frontier.push_back(edge->second);
  }
  return found;
}

bool WaitGraph::depends_on(EventId later, EventId earlier) {
  constexpr std::size_t most_followers_kept = 1'000'000;
  auto found = followers_.find(earlier);
  if (found == followers_.end()) {
    if (followers_kept_ > most_followers_kept) {
      followers_.clear();
      followers_kept_ = 0;
    }
    found = followers_.emplace(earlier, reachable({earlier}, successors_)).first;
    followers_kept_ += found->second.size();
  }
  return found->second.contains(later);
}

std::set<EventId> WaitGraph::awaited(bool with_operations) const {
  std::vector<EventId> ends = awaited_from_outside_;
  if (with_operations) ends.insert(ends.end(), operations_.begin(), operations_.end());
  return reachable(std::move(ends), predecessors_);
}

}  // namespace debrief::detail

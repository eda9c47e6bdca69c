#include "cluster/job_stages.h"

#include "cluster/wire.h"

namespace debrief::detail {

template <class Change>
void JobStages::update(Change&& change) {
  {
    const MutexLock lock(mutex_);
    change();
    others_ = std::max(others_.load(), least_heard(links_.self()));
    for (const NodeId neighbour : neighbours_) {
      const Progress least = std::min(own_, least_heard(neighbour));
      Edge& edge = edges_[neighbour];
      if (least <= edge.told && edge.knows_of_cancelling == is_any_cancelling()) continue;
      edge.told = std::max(edge.told, least);
      edge.knows_of_cancelling = is_any_cancelling();
      Outgoing message(neighbour, Effect::NONE);
      message->initStage().setLeast(edge.told);
      message->getStage().setIsAnyCancelling(edge.knows_of_cancelling);
      message.send(links_);
    }
  }
  activity_.announce();
}

JobStages::Progress JobStages::least_heard(NodeId except) {
  Progress least = CLAIMED;
  for (const NodeId neighbour : neighbours_) {
    if (neighbour != except) least = std::min(least, edges_[neighbour].heard);
  }
  return least;
}

void JobStages::reach(Progress progress) {
  update([&] {
    mutex_.assume_held();
    own_ = progress;
  });
}

void JobStages::begin_cancelling() {
  update([this] { is_any_cancelling_ = true; });
}

bool JobStages::is_closed() const {
  const MutexLock lock(mutex_);
  return own_ >= CLOSED;
}

bool JobStages::is_side_closed(NodeId neighbour) const {
  const MutexLock lock(mutex_);
  const auto edge = edges_.find(neighbour);
  return edge != edges_.end() && edge->second.heard >= CLOSED;
}

void JobStages::on_stage(const Incoming& incoming) {
  const auto in = incoming.message.getStage();
  update([&] {
    mutex_.assume_held();
    Edge& edge = edges_[incoming.from];
    edge.heard = static_cast<Progress>(in.getLeast());
    if (!in.getIsAnyCancelling()) return;
    // Whoever sees the cancelling must also see the progress that came with it.
    others_ = std::max(others_.load(), least_heard(links_.self()));
    edge.knows_of_cancelling = true;
    is_any_cancelling_ = true;
  });
}

void JobStages::on_one_stopped() {
  {
    const MutexLock lock(mutex_);
    others_ = CLAIMED;
    has_one_stopped_ = true;
  }
  activity_.announce();
}

void JobStages::move_to(const TreePlace& place) {
  update([&] {
    mutex_.assume_held();
    neighbours_ = place.neighbours();
  });
}

}  // namespace debrief::detail

#include <algorithm>

#include "cluster/remote_call.h"

namespace debrief::detail {
namespace {

constexpr int trips_per_reading = 6;
constexpr std::size_t readings_kept = 16;
constexpr std::chrono::milliseconds patience(250);
constexpr double greatest_drift = 1e-3;  // NTP steers each of two clocks by at most half of that.
constexpr double wander = 2e-5;          // How much the drift may have changed since it was measured.

int height_of_tree(const Links& links) { return depth_in_tree(static_cast<NodeId>(links.size() - 1)); }

}  // namespace

void ClockSync::start() {
  const NodeId self = cluster_.links.self();
  JobClock::join(self);
  // Each message moves its receiver's clock up to its sender's. After two exchanges, the reference node is
  // behind any other by less than the time that they took. Adding that time puts it ahead of them all, so no
  // clock has to go back to agree with it.
  const Timestamp before = JobClock::own_time();
  cluster_.all_gather.exchange("start", {});
  cluster_.all_gather.exchange("start", {});
  const Timestamp after = JobClock::own_time();
  if (self == 0) {
    JobClock::reach(Clock::now() + (after - before));
    adopt({{.at = after, .offset = static_cast<double>(Clock::now() - JobClock::own_time())}});
  }
  // One level of the tree reads the time after the other, so that each parent has its answer ready.
  for (int depth = 1; depth <= height_of_tree(cluster_.links); ++depth) {
    cluster_.all_gather.exchange("start", {});
    if (depth == 1 && self != 0) {
      // This is for the case that the parent does not answer. The exchange has moved this clock up to a time
      // that the reference read while this node waited.
      const Timestamp now = JobClock::own_time();
      adopt({{.at = now,
              .offset = static_cast<double>(Clock::now() - JobClock::own_time()),
              .error = 2.0 * static_cast<double>(now - before),
              .drift_error = greatest_drift}});
    }
    if (depth != depth_in_tree(self)) continue;
    update();
    const Timestamp now = JobClock::own_time();
    JobClock::reach(now + std::llround(current().estimate.offset_at(now)));
  }
}

void ClockSync::update() {
  const std::optional<NodeId> parent = TreePlace(cluster_.links).parent;
  if (!parent) return act_as_reference();
  const std::optional<Knowledge> reading = take_reading(*parent);
  const NodeId reference = current().reference;
  // After a loss, a new parent may not yet have the new reference's time.
  if (!reading || reading->reference < reference) return;
  if (reading->reference != reference) readings_.clear();
  readings_.push_back(reading->estimate);
  if (readings_.size() > readings_kept) readings_.pop_front();
  adopt({fit(), reading->reference});
}

void ClockSync::act_as_reference() {
  auto [estimate, reference] = current();
  if (reference != cluster_.links.self()) {
    // Each level of the tree reads the one above about once a second. Until then it follows the old
    // reference, so this node goes on stating how far it may be from that.
    handover_end_ = deadline_after(std::chrono::seconds(2) * height_of_tree(cluster_.links));
  } else if (has_passed(handover_end_)) {
    estimate.error = estimate.drift_error = 0;
  }
  adopt({estimate, cluster_.links.self()});
}

std::optional<ClockSync::Knowledge> ClockSync::take_reading(NodeId parent) {
  std::optional<Knowledge> tightest;
  for (int trip = 0; trip < trips_per_reading; ++trip) {
    const Timestamp sent = JobClock::own_time();
    const auto read_reply = [&](messages::Reply::Reader reply) {
      const Timestamp half = (JobClock::own_time() - sent) / 2 + 1;
      const auto time = reply.getTime();
      const double error = static_cast<double>(half) + time.getError();
      if (tightest && tightest->estimate.error <= error) return;
      tightest = {{sent + half, static_cast<double>(time.getValue() - (sent + half)), error},
                  time.getReference()};
    };
    const auto write_call = [](messages::Call::Builder call) { call.setTime(); };
    if (!ask(cluster_, parent, Effect::NONE, write_call, read_reply, deadline_after(patience))) break;
  }
  return tightest;
}

ClockEstimate ClockSync::fit() const {
  double drift = 0;
  double drift_error = greatest_drift;
  for (auto later = readings_.begin(); later != readings_.end(); ++later) {
    for (auto earlier = readings_.begin(); earlier != later; ++earlier) {
      const auto span = static_cast<double>(later->at - earlier->at);
      const double error = (later->error + earlier->error) / span + wander;
      if (error >= drift_error) continue;
      drift = (later->offset - earlier->offset) / span;
      drift_error = error;
    }
  }
  std::vector<ClockEstimate> estimates(readings_.begin(), readings_.end());
  for (ClockEstimate& estimate : estimates) {
    estimate.drift = drift;
    estimate.drift_error = drift_error;
  }
  return std::ranges::min(estimates, {}, [this](const ClockEstimate& estimate) {
    return estimate.error_at(readings_.back().at);
  });
}

ClockSync::Knowledge ClockSync::current() {
  const MutexLock lock(mutex_);
  return knowledge_;
}

void ClockSync::adopt(const Knowledge& knowledge) {
  const MutexLock lock(mutex_);
  knowledge_ = knowledge;
  JobClock::steer(knowledge.estimate);
}

void ClockSync::serve_time(const Replier& replier) {
  const Knowledge known = current();
  replier.reply([&](messages::Reply::Builder reply) {
    const Timestamp now = JobClock::own_time();
    auto out = reply.initTime();
    out.setValue(now + std::llround(known.estimate.offset_at(now)));
    out.setError(known.estimate.error_at(now));
    out.setReference(known.reference);
  });
}

}  // namespace debrief::detail

#include <algorithm>

#include "cluster/remote_call.h"

namespace debrief::detail {
namespace {

constexpr int trips_per_reading = 6;
constexpr std::size_t readings_kept = 16;
constexpr std::chrono::milliseconds patience(250);
constexpr double greatest_drift = 1e-3;  // NTP steers each of two clocks by at most half of that.
constexpr double wander = 2e-5;          // How much the drift may have changed since it was measured.

}  // namespace

void ClockSync::start() {
  JobClock::join(cluster_.links.self());
  // Each message moves its receiver's clock up to its sender's. After two exchanges, the reference node is
  // behind any other by less than the time that they took. Adding that time puts it ahead of them all, so no
  // clock has to go back to agree with it.
  const Timestamp before = JobClock::own_time();
  cluster_.all_gather.exchange("start", {});
  cluster_.all_gather.exchange("start", {});
  const Timestamp after = JobClock::own_time();
  if (cluster_.links.self() == reference_) JobClock::reach(Clock::now() + (after - before));
  const auto offset = static_cast<double>(Clock::now() - JobClock::own_time());
  const bool is_reference = cluster_.links.self() == reference_;
  adopt({.at = after,
         .offset = offset,
         .error = is_reference ? 0 : 2.0 * static_cast<double>(after - before),
         .drift_error = is_reference ? 0 : greatest_drift});
  cluster_.all_gather.exchange("start", {});
  update();
  JobClock::reach(job_time());
}

void ClockSync::update() {
  while (cluster_.links.is_lost(reference_)) {
    ++reference_;
    readings_.clear();
  }
  if (reference_ == cluster_.links.self()) {
    // This node now defines the job's time, so its estimate has no error.
    const ClockEstimate last = current_estimate();
    return adopt({.at = last.at, .offset = last.offset, .drift = last.drift});
  }
  const std::optional<ClockEstimate> reading = take_reading();
  if (!reading) return;
  readings_.push_back(*reading);
  if (readings_.size() > readings_kept) readings_.pop_front();
  adopt(fit());
}

std::optional<ClockEstimate> ClockSync::take_reading() {
  std::optional<ClockEstimate> tightest;
  for (int trip = 0; trip < trips_per_reading; ++trip) {
    const Timestamp sent = JobClock::own_time();
    const auto read_reply = [&](messages::Reply::Reader reply) {
      const Timestamp half = (JobClock::own_time() - sent) / 2 + 1;
      if (tightest && tightest->error <= static_cast<double>(half)) return;
      tightest = {sent + half, static_cast<double>(reply.getTime() - (sent + half)),
                  static_cast<double>(half)};
    };
    const auto write_call = [](messages::Call::Builder call) { call.setTime(); };
    if (!ask(cluster_, reference_, Effect::NONE, write_call, read_reply, deadline_after(patience))) break;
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

ClockEstimate ClockSync::current_estimate() {
  const MutexLock lock(mutex_);
  return estimate_;
}

void ClockSync::adopt(const ClockEstimate& estimate) {
  const MutexLock lock(mutex_);
  estimate_ = estimate;
  JobClock::steer(estimate);
}

Timestamp ClockSync::job_time() {
  const MutexLock lock(mutex_);
  const Timestamp now = JobClock::own_time();
  return now + std::llround(estimate_.offset_at(now));
}

}  // namespace debrief::detail

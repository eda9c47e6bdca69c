#pragma once

#include <debrief/profiling/host/job_clock.h>
#include <debrief/profiling/mutex.h>

#include <deque>

#include "base/profiler.h"

namespace debrief::detail {

class Cluster;

/// Keeps this node's `Clock` on the job's time, which is the time of the *reference*: the lowest node that is
/// not lost. The reference reads its clock at some point within a round trip, which bounds the offset between
/// the clocks. Two such readings bound the drift.
class ClockSync {
 public:
  explicit ClockSync(Cluster& cluster) : cluster_(cluster) {}

  /// Agrees on the time with the other nodes, which must all call it. No clock goes back.
  void start();
  /// Reads the reference's clock, and steers this node's. It blocks. Only one thread may call it at a time.
  void update();
  /// This node's estimate of the job's time, without the forward steps that `Clock` takes. Any thread may
  /// call it.
  Timestamp job_time();

 private:
  /// The offset from the shortest of a few round trips, with no drift. Empty if the reference did not answer.
  std::optional<ClockEstimate> take_reading();
  /// Takes the drift from the pair of readings that bounds it best, and the offset from the reading with the
  /// least error now.
  ClockEstimate fit() const;
  ClockEstimate current_estimate();
  void adopt(const ClockEstimate& estimate);

  Cluster& cluster_;
  NodeId reference_ = 0;
  std::deque<ClockEstimate> readings_;
  Mutex mutex_;
  ClockEstimate estimate_ DEBRIEF_GUARDED_BY(mutex_);
};

}  // namespace debrief::detail

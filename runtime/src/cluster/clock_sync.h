#pragma once

#include <debrief/profiling/host/job_clock.h>

#include <deque>
#include <mutex>
#include "base/profiler.h"

namespace debrief::detail {

class Cluster;

/// Keeps this node's `Clock` on the job's time, which is that of the lowest node that is not lost. A reading
/// of that lies somewhere within its round trip, which bounds the offset; two readings bound the drift.
class ClockSync {
 public:
  explicit ClockSync(Cluster& cluster) : cluster_(cluster) {}

  /// Agrees on the time with the others, who all call it. Nobody's clock has to go back for that.
  void start();
  /// Takes a new reading. One thread at a time.
  void update();
  /// The job's time as this node reckons it, without the steps that `Clock` takes. Any thread may call it.
  Timestamp job_time();

 private:
  /// Its drift is not set.
  std::optional<ClockEstimate> take_reading();
  ClockEstimate fit() const;
  void adopt(const ClockEstimate& estimate);

  Cluster& cluster_;
  NodeId reference_ = 0;
  std::deque<ClockEstimate> readings_;
  std::mutex mutex_;
  ClockEstimate estimate_;  // Written under the lock.
};

}  // namespace debrief::detail

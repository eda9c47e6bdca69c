#pragma once

#include <debrief/profiling/host/job_clock.h>
#include <debrief/profiling/mutex.h>

#include <deque>

#include "base/deadline.h"
#include "base/profiler.h"

namespace debrief::detail {

class Cluster;
class Replier;

/// Keeps this node's `Clock` on the job's time, which is the time of the *reference*: the lowest node that is
/// not lost, and so the root of the tree. Each other node asks its parent, which answers at some point within
/// the round trip with its own estimate and that estimate's error. Half the trip and that error together
/// bound the offset from the reference. Two such readings bound the drift.
class ClockSync {
 public:
  explicit ClockSync(Cluster& cluster) : cluster_(cluster) {}

  /// Agrees on the time with the other nodes, which must all call it. No clock goes back.
  void start();
  /// Reads the parent's clock, and steers this node's. It blocks. Only one thread may call it at a time.
  void update();
  /// Answers a child with this node's estimate of the job's time, without the forward steps that `Clock`
  /// takes.
  void serve_time(const Replier& replier);

 private:
  /// An estimate, and the node whose clock it is an estimate of.
  struct Knowledge {
    ClockEstimate estimate{};
    NodeId reference = 0;
  };

  /// Makes this node's estimate the job's time.
  void act_as_reference();
  /// The offset from the best of a few round trips, with no drift. Empty if `parent` did not answer.
  std::optional<Knowledge> take_reading(NodeId parent);
  /// Takes the drift from the pair of readings that bounds it best, and the offset from the reading with the
  /// least error now.
  ClockEstimate fit() const;
  Knowledge current();
  void adopt(const Knowledge& knowledge);

  Cluster& cluster_;
  std::deque<ClockEstimate> readings_;  // All are of the current reference.
  Deadline handover_end_;  // When the others will all have heard that this node is the reference.
  Mutex mutex_;
  Knowledge knowledge_ DEBRIEF_GUARDED_BY(mutex_);
};

}  // namespace debrief::detail

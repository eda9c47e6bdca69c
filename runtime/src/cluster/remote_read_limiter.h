#pragma once

#include <debrief/profiling/mutex.h>

#include "scheduler/ranked_queue.h"

namespace debrief::detail {

/// Limits how many transfers read from other nodes at once, and passes them on to the channels. A running
/// transfer holds a stack here and some pieces in the other node's send queue, while one that waits here
/// costs nothing. Thread-safe.
class RemoteReadLimiter final : public Destination {
 public:
  explicit RemoteReadLimiter(NodeId node)
      : Destination(ProcessorId::make(node, ProcessorKind::CHANNEL, 0), 0) {}

  void post(Job& job, SchedulerThread& sender) override;
  bool has_unpaused_worker() const override { return true; }

 private:
  class Permit;

  Mutex mutex_;
  int permits_ DEBRIEF_GUARDED_BY(mutex_) = 0;
  RankedQueue waiting_ DEBRIEF_GUARDED_BY(mutex_);
};

}  // namespace debrief::detail

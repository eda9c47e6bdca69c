#pragma once

#include <mutex>

#include "scheduler/ranked_queue.h"

namespace debrief::detail {

/// Lets the transfers that read other nodes through to the channels, a few at a time. Each of those keeps a
/// stack here and some pieces in the other node's send queue, while one that waits here costs nothing.
/// Thread-safe.
class RemoteReadLimiter final : public Destination {
 public:
  explicit RemoteReadLimiter(NodeId node)
      : Destination(ProcessorId::make(node, ProcessorKind::CHANNEL, 0), 0) {}

  void post(Job& job, SchedulerThread& sender) override;
  bool has_unpaused_worker() const override { return true; }

 private:
  class Pass;

  std::mutex mutex_;
  int passes_ = 0;
  RankedQueue waiting_;
};

}  // namespace debrief::detail

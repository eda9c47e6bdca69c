// How a worker learns that device work has ended. It polls, because CUDA makes no callback after an error,
// and a thread that blocked on one queue would be late to see the others finish.
#pragma once

#include "gpu/device.h"

namespace debrief::detail {

/// Counts a marked queue against its worker's `limits::gpu_queues`, for as long as its operation waits.
class BusyQueue {
 public:
  /// A null queue counts for nothing.
  explicit BusyQueue(DeviceQueue* queue);
  BusyQueue(const BusyQueue&) = delete;
  BusyQueue& operator=(const BusyQueue&) = delete;
  ~BusyQueue();

  /// Holds the worker while it is at the limit.
  void await_room() const;
  /// Suspends the operation until the queue has reached its mark. `seen_unfinished`, unless it is null, gets
  /// a time before each poll that finds otherwise.
  void await_mark(std::atomic<Timestamp>* seen_unfinished) const;

 private:
  DeviceQueue* const queue_;
};

}  // namespace debrief::detail

#pragma once

#include <debrief/profiling/host/spill_queue.h>
#include <debrief/profiling/mutex.h>

#include <map>

#include "base/profiler.h"
#include "delivery/delivery.h"
#include "scheduler/job.h"

namespace debrief::detail {

/// Holds the responses that do not fit in the budget, mostly in a temporary file, and feeds them to their
/// callbacks in order. While a destination has responses here, its later ones must come here too.
/// Thread-safe.
class Overflow {
 public:
  enum class Verdict { QUEUED, NO_ROOM, RETIRED };

  /// Queues a copy of the response. `unaccepted` is the callback's id if the callback has yet to accept the
  /// response, and otherwise no id.
  Verdict add(const Delivery& delivery, CallbackId unaccepted, ByteSpan response, DeliveryThread& sender);

 private:
  /// The queue of one destination's responses with negative, zero or positive priority. While it is not
  /// empty, it is posted to the destination as a job, which handles one response each time it runs.
  ///
  /// A *turn* covers the responses that were queued when it began. During a turn the lane runs ahead of tasks
  /// of its priority, and afterwards it queues behind them again.
  class Lane final : public Job {
   public:
    Lane(Mutex& mutex, Destination& destination) : Job(0), mutex_(mutex), destination_(destination) {}

    /// The caller holds the overflow's mutex.
    Verdict add(const Delivery& delivery, CallbackId unaccepted, ByteSpan response, DeliveryThread& sender);

   private:
    struct Totals {
      std::uint64_t responses = 0;
      std::uint64_t bytes = 0;
    };
    /// What is queued for each callback and launching node. If the file cannot be read back, this is enough
    /// to count the responses as dropped.
    using TotalsByOwner = std::map<std::pair<CallbackRecord*, NodeId>, Totals>;

    void run(SchedulerThread& worker) noexcept override;
    void drop_all(const TotalsByOwner& unread, DeliveryThread& thread) const;
    void count_handled(Totals handled, DeliveryThread& thread) const;

    Mutex& mutex_;  // The overflow's.
    Destination& destination_;
    SpillQueue queue_ DEBRIEF_GUARDED_BY(mutex_);
    TotalsByOwner queued_ DEBRIEF_GUARDED_BY(mutex_);
    std::uint64_t left_in_turn_ DEBRIEF_GUARDED_BY(mutex_) = 0;
    int priority_ DEBRIEF_GUARDED_BY(mutex_) = 0;  // The lowest since the lane was last empty.
  };

  Mutex mutex_;
  std::map<std::pair<const Destination*, int>, Lane> lanes_ DEBRIEF_GUARDED_BY(mutex_);
};

}  // namespace debrief::detail

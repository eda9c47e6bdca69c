#pragma once

#include <debrief/profiling/host/spill_queue.h>

#include <map>
#include <mutex>

#include "base/profiler.h"
#include "delivery/delivery.h"
#include "scheduler/job.h"

namespace debrief::detail {

/// Holds the responses that do not fit in the budget, mostly in a temporary file, and feeds them to their
/// callbacks in order. While a destination has any here, its later ones must come here too. Thread-safe.
class Overflow {
 public:
  enum class Verdict { QUEUED, NO_ROOM, RETIRED };

  /// `unaccepted` is the callback's id, unless it has accepted the response already.
  Verdict add(const Delivery& delivery, CallbackId unaccepted, ByteSpan response, DeliveryThread& sender);

 private:
  /// One destination's responses whose priorities have one sign. While it has any, it is queued there as a
  /// job, which handles one response at a time. When its
  /// turn comes, it goes before tasks until it has handled those that it had then, and then queues behind
  /// them again.
  class Lane final : public Job {
   public:
    Lane(std::mutex& mutex, Destination& destination) : Job(0), mutex_(mutex), destination_(destination) {}

    /// Needs the lock.
    Verdict add(const Delivery& delivery, CallbackId unaccepted, ByteSpan response, DeliveryThread& sender);

   private:
    struct Owed {
      std::uint64_t responses = 0;
      std::uint64_t bytes = 0;
    };
    /// By callback and launcher. It is what lets responses be settled that cannot be read back.
    using Accounts = std::map<std::pair<CallbackRecord*, NodeId>, Owed>;

    void run(SchedulerThread& worker) noexcept override;
    void drop_all(const Accounts& accounts, DeliveryThread& thread) const;
    void count_handled(Owed handled, DeliveryThread& thread) const;

    std::mutex& mutex_;
    Destination& destination_;
    SpillQueue queue_;
    Accounts accounts_;
    std::uint64_t left_in_turn_ = 0;
    int priority_ = 0;  // The lowest since it was last empty.
  };

  std::mutex mutex_;
  std::map<std::pair<const Destination*, int>, Lane> lanes_;
};

}  // namespace debrief::detail

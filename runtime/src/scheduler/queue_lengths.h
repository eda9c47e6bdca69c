#pragma once

#include <debrief/profiling/mutex.h>

#include "base/stable_array.h"
#include "scheduler/job.h"
#include "scheduler/tally.h"

namespace debrief::detail {

/// Counts the ready operations of each destination, and the bytes of its responses in memory. Every thread
/// has counts of its own, so counting is a plain store, and whoever asks for a length adds them up.
/// Thread-safe.
class QueueLengths {
 public:
  struct Counts {
    TallyCount entered;
    TallyCount left;  ///< Started, or cancelled while ready.
    TallyCount bytes_queued;
    TallyCount bytes_handled;
  };

  /// One thread's counts. Only that thread raises them.
  class Row {
   public:
    Counts& of(const Destination& destination) const {
      return blocks_[destination.position() / per_block].counts[destination.position() % per_block];
    }

   private:
    friend QueueLengths;
    static constexpr std::size_t per_block = no_false_sharing / sizeof(Counts);
    struct alignas(no_false_sharing) Block {
      std::array<Counts, per_block> counts;
    };

    void extend(std::size_t positions) {
      while (blocks_.size() * per_block < positions) blocks_.emplace_back();
    }

    StableArray<Block, 8> blocks_;
  };

  // These two allocate, so that counting never does.
  const Row& add_thread();
  /// Call it before a destination with this position exists.
  void add_destination(std::size_t position);

  /// Operations that enter or leave during the call may be left out, so the result is never too high.
  std::size_t of(const Destination& destination) const;
  std::uint64_t sum(const Destination& destination, TallyCount Counts::*count) const;

 private:
  Mutex mutex_;
  std::size_t positions_ DEBRIEF_GUARDED_BY(mutex_) = 0;
  // Rows are appended and extended under `mutex_`, and read without it.
  StableArray<std::unique_ptr<Row>> rows_;
};

}  // namespace debrief::detail

#pragma once

#include <debrief/profiling/clock.h>

#include <memory>
#include <vector>

#include "base/fences.h"
#include "scheduler/job_ring.h"
#include "scheduler/ranked_queue.h"

namespace debrief::detail {

/// Carries jobs from any thread to one receiver. Each sender has a *lane* of its own, so senders share no
/// cache line that they write, however many there are.
///
/// The receiver polls only the lanes that are *open*. A sender opens its lane when it finds it closed, and
/// the receiver closes lanes that stay empty, and all of them before it sleeps.
///
/// If one post returns before another begins, the first job also comes out first. For that, a sender stamps
/// its job with the time whenever another lane is open, and the receiver merges the lanes by those stamps.
class Inbox {
 public:
  /// One sender's way into one inbox.
  class Lane {
    friend Inbox;
    enum State : std::uint8_t {
      CLOSED,
      OPEN,
      STREAMING,  // Open, and so busy that the sender is spared its fence. Closing it takes a heavy one.
    };

    JobRing ring_;
    // These are the receiver's.
    Lane* next_open_ = nullptr;
    bool is_listed_ = false;
    bool is_closing_ = false;
    bool is_reopening_ = false;  // It cannot be closed until it has come out of `opened_`.
    std::uint32_t jobs_taken_ = 0;
    std::uint32_t idle_periods_ = 0;  // Calls of `close_stale_lanes` since its last job.
    alignas(no_false_sharing) std::atomic<State> state_{CLOSED};
    Lane* next_opened_ = nullptr;  // Written by whoever opens it.
  };

  /// All the lanes of one sender. They must outlive the receivers' last use of them.
  class Lanes {
   public:
    /// `inbox` is a dense number. Returns null if there is no memory for the lane.
    Lane* to(std::size_t inbox) {
      return inbox < lanes_.size() && lanes_[inbox] ? lanes_[inbox].get() : create(inbox);
    }

   private:
    Lane* create(std::size_t inbox);

    std::vector<std::unique_ptr<Lane>> lanes_;
  };

  /// Returns whether the receiver may be asleep, in which case the caller must check that. Without a lane the
  /// job still arrives, but perhaps out of turn.
  bool push(Job& job, Lane* lane) {
    if (lane == nullptr) return push_without_lane(job);
    // The count first: the receiver closes a lane before it stops counting it.
    const std::size_t open = open_count_.load(std::memory_order_acquire);
    const bool is_alone = open == (lane->state_.load(std::memory_order_relaxed) != Lane::CLOSED ? 1 : 0);
    job.posted = is_alone ? unstamped : Clock::now();
    if (!lane->ring_.push(job)) return push_without_lane(job);
    // Either the receiver, in closing the lane, sees the job, or this thread sees that the lane is closed.
    light_fence();
    return lane->state_.load(std::memory_order_relaxed) != Lane::STREAMING && open_if_closed(*lane);
  }

  // One thread at a time calls the rest, as the receiver.
  /// Until `close_idle_lanes`, it can miss a job that is being pushed.
  bool empty() const {
    for (Lane* lane = open_; lane != nullptr; lane = lane->next_open_) {
      if (!lane->ring_.empty()) return false;
    }
    return opened_.load() == nullptr && laneless_.load() == nullptr;
  }
  /// Moves all jobs to `queue`, oldest first.
  void move_to(RankedQueue& queue) {
    if (!empty()) {
      move_all(queue);
    } else if (open_ != nullptr && ++polls_ >= polls_before_closing) {
      close_stale_lanes();
    }
  }
  /// If `empty` is true after this, the next `push` returns true.
  void close_idle_lanes() { close_lanes(0); }

 private:
  static constexpr Timestamp unstamped = INVALID_TIMESTAMP;
  static constexpr std::uint32_t polls_before_closing = 256;

  bool open_if_closed(Lane& lane);
  bool push_without_lane(Job& job);
  void list_opened_lanes();
  /// Hands the lane's jobs with stamps up to `latest` to `take`. Returns whether it stopped at a later one.
  template <class Take>
  static bool take_from(Lane& lane, Timestamp latest, Take&& take);
  void move_all(RankedQueue& queue);
  void merge_lanes(RankedQueue& queue);
  /// Closes the lanes that have been empty since the last call.
  void close_stale_lanes();
  /// Closes the empty lanes that have stayed so for that many calls of `close_stale_lanes`.
  void close_lanes(std::uint32_t least_idle);

  // Senders write these only when they open a lane.
  alignas(no_false_sharing) std::atomic<std::size_t> open_count_{0};
  std::atomic<Lane*> opened_{nullptr};  // Lanes that the receiver has yet to list.
  std::atomic<Job*> laneless_{nullptr};

  alignas(no_false_sharing) Lane* open_ = nullptr;
  std::uint32_t polls_ = 0;  // Since `close_stale_lanes`.
};

}  // namespace debrief::detail

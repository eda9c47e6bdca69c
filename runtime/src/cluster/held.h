#pragma once

#include <atomic>
#include <functional>
#include <list>

#include "core/deadline.h"

namespace debrief::detail {

struct ThreadState;

/// What has arrived for a task, a callback or a reduction that this node has not registered yet. Thread-safe.
class Held {
 public:
  explicit Held(Duration patience) : patience_(patience) {}

  /// Calls `release` once, within a `Caller`: when `is_ready` holds, or when it has been waited for too long.
  void hold(std::function<bool()> is_ready, std::function<void(ThreadState&)> release);
  /// Releases what is ready or overdue, or with `gives_up` everything, in order of arrival.
  void review(bool gives_up = false);
  /// What is held counts until its release has returned.
  bool is_empty() const { return count_.load() == 0; }

 private:
  struct Item {
    std::function<bool()> is_ready;
    std::function<void(ThreadState&)> release;
    Deadline deadline;
  };

  const Duration patience_;
  std::mutex mutex_;
  std::list<Item> items_;
  std::atomic<std::size_t> count_{0};
};

}  // namespace debrief::detail

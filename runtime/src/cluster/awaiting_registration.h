#pragma once

#include <debrief/profiling/mutex.h>

#include <atomic>
#include <functional>
#include <list>
#include <set>
#include <string>

#include "base/deadline.h"

namespace debrief::detail {

class ThreadStates;
struct ThreadState;

/// Holds launches and responses from other nodes until this node registers the task, callback or reduction
/// that they name. Thread-safe.
class AwaitingRegistration {
 public:
  AwaitingRegistration(ThreadStates& threads, Duration patience) : threads_(threads), patience_(patience) {}

  /// Calls `release` once, within a `Caller`: when `is_ready` returns true, or when the patience has run out.
  /// `is_ready` is called under this object's lock, and `release` is not.
  void hold(std::string_view name, std::function<bool()> is_ready, std::function<void(ThreadState&)> release);
  /// Whether anything is held under `name`. If so, a new arrival with that name must be held too, even if it
  /// is ready, to keep the order of arrival.
  bool holds(std::string_view name);
  /// Releases the items that are ready or overdue, or all of them with `gives_up`, in order of arrival. If
  /// another thread is already releasing items, they are left to that thread.
  void review(bool gives_up = false);
  /// An item counts as held until its `release` has returned.
  bool is_empty() const { return count_.load() == 0; }

 private:
  using Names = std::multiset<std::string, std::less<>>;
  struct Item {
    Names::iterator name;
    std::function<bool()> is_ready;
    std::function<void(ThreadState&)> release;
    Deadline deadline;
  };

  ThreadStates& threads_;
  const Duration patience_;
  Mutex mutex_;
  Names names_ DEBRIEF_GUARDED_BY(mutex_);
  std::list<Item> waiting_ DEBRIEF_GUARDED_BY(mutex_);
  // Items to release. The thread that makes the list non-empty releases all that are added to it.
  std::list<Item> due_ DEBRIEF_GUARDED_BY(mutex_);
  std::atomic<std::size_t> count_{0};
};

}  // namespace debrief::detail

#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <set>
#include <string>

#include "base/deadline.h"

namespace debrief::detail {

class ThreadStates;
struct ThreadState;

/// What has arrived for a task, a callback or a reduction that this node has not registered yet. Thread-safe.
class AwaitingRegistration {
 public:
  AwaitingRegistration(ThreadStates& threads, Duration patience) : threads_(threads), patience_(patience) {}

  /// Calls `release` once, within a `Caller`: when `is_ready` holds, or when it has been waited for too long.
  void hold(std::string_view name, std::function<bool()> is_ready, std::function<void(ThreadState&)> release);
  /// If so, what arrives under this name must be held too, even if it is ready, or it would overtake.
  bool holds(std::string_view name);
  /// Releases what is ready or overdue, or with `gives_up` everything, in order of arrival. If another thread
  /// is releasing, that one does it.
  void review(bool gives_up = false);
  /// What is held counts until its release has returned.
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
  std::mutex mutex_;
  Names names_;
  std::list<Item> waiting_;
  std::list<Item> due_;  // Whoever puts the first item here releases them all.
  std::atomic<std::size_t> count_{0};
};

}  // namespace debrief::detail

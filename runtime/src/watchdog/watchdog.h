#pragma once

#include <debrief/profiling/ids.h>
#include <debrief/profiling/mutex.h>

#include <atomic>
#include <condition_variable>
#include <functional>
#include <thread>

#include "base/blocked_threads.h"
#include "base/process_threads.h"

namespace debrief::detail {

struct WatchedParts;

/// A thread that inspects its node twice a second, so that nothing hangs in silence. If nothing is running in
/// the whole job, it fails the waits that can never end, and reports the others once. The lowest-numbered
/// node that is waiting does this for the whole job. Thread-safe.
class Watchdog {
 public:
  /// Starts the thread, which only reports long waits until `watch` is called. Throws `LimitError` if the
  /// system refuses the thread.
  explicit Watchdog(BlockedThreads& blocked_threads);
  ~Watchdog() { stop(); }

  /// Starts the inspections. Call it once the node has started all its threads. The watchdog's thread calls
  /// `before_look` before each inspection.
  void watch(const WatchedParts& parts, bool has_gpus, std::function<void()> before_look);
  bool is_watching() const { return parts_.load() != nullptr; }
  void stop();

 private:
  class Monitor;

  void run();

  OwnThreads own_threads_;
  BlockedThreads& blocked_threads_;
  std::function<void()> before_look_;  // Published by the store to `parts_`.
  std::atomic<const WatchedParts*> parts_{nullptr};
  Mutex mutex_;
  std::condition_variable stopping_;
  bool is_stopping_ DEBRIEF_GUARDED_BY(mutex_) = false;
  std::thread thread_;
};

}  // namespace debrief::detail

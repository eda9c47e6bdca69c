#pragma once

#include <debrief/profiling/ids.h>
#include <sys/types.h>

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "base/process_threads.h"
#include "base/blocked_threads.h"
#include <functional>

namespace debrief::detail {


struct WatchedParts;

/// A thread that looks at its node twice a second, so that nothing hangs in silence. If nothing is running in
/// the whole job, it fails the waits that can never end, and otherwise says once what they wait for. Of the
/// nodes that are waiting, the lowest does that for all. Thread-safe.
class Watchdog {
 public:
  /// Until `watch`, it only reports waits that take long. Throws `LimitError` if there is no thread for it.
explicit Watchdog(BlockedThreads& blocked_threads);
  ~Watchdog() { stop(); }

  /// Call it when the node has started all its threads. The watchdog's thread calls `before_look` each time.
void watch(const WatchedParts& parts, bool has_gpus, std::function<void()> before_look);
  bool is_watching() const { return parts_.load() != nullptr; }
  void stop();

  private:
  class Monitor;

  void run();

  OwnThreads own_threads_;
  BlockedThreads& blocked_threads_;
std::function<void()> before_look_;  // Set before `parts_`.
std::atomic<const WatchedParts*> parts_{nullptr};
std::mutex mutex_;
  std::condition_variable stopping_;
  bool is_stopping_ = false;
  std::thread thread_;
};

}  // namespace debrief::detail

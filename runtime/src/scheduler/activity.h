// Shutdown's stages, the count of threads that are awake, and how an idle thread waits.
#pragma once

#include <debrief/profiling/mutex.h>

#include <atomic>
#include <functional>
#include <vector>

#include "base/cpu.h"
#include "base/deadline.h"

namespace debrief::detail {

/// How far shutdown has come.
enum class Stage {
  OPEN,
  CLOSING,     ///< Launches from threads other than workers are refused.
  CANCELLING,  ///< All launches are refused, and what is left is being cancelled.
  STOPPED,
};

/// Work for threads to do while they spin, such as polling the network. Any thread may call `poll`.
class IdlePoller {
 public:
  virtual void poll() = 0;

 protected:
  ~IdlePoller() = default;
};

/// Tracks the stage of shutdown and the number of threads that could still cause work, and lets a thread wait
/// for a condition on them. Thread-safe.
class Activity {
 public:
  Stage stage() const { return stage_.load(); }
  void advance_to(Stage stage) { stage_.store(stage); }

  /// The thread that wakes a worker calls this for it, so the count is never zero while work is being handed
  /// over.
  void count_awake() { ++awake_; }
  void count_asleep() {
    --awake_;
    announce();
  }
  bool is_quiet() const { return awake_.load() == 0; }
  bool is_oversubscribed() const { return awake_.load(std::memory_order_relaxed) > cores_; }

  /// Blocks until `condition` is true or the deadline passes, and returns its last value. Threads that call
  /// `announce` also evaluate it, with this object's lock held.
  bool await(const std::function<bool()>& condition, Deadline deadline);
  /// Wakes the threads in `await` if any of their conditions is now true.
  void announce();
  /// A cheaper `announce` that may miss a thread which has only just begun to wait. The caller must still
  /// `announce` later.
  void hint() {
    if (watcher_count_.load(std::memory_order_relaxed) != 0) announce();
  }

  std::atomic<IdlePoller*> idle_poller{nullptr};

 private:
  const int cores_ = usable_cpus();
  std::atomic<Stage> stage_{Stage::OPEN};

  alignas(no_false_sharing) std::atomic<int> awake_{0};
  std::atomic<int> watcher_count_{0};  // The threads in `await`.
  Mutex mutex_;
  std::condition_variable changed_;
  std::vector<const std::function<bool()>*> conditions_ DEBRIEF_GUARDED_BY(mutex_);
};

/// Paces a thread that expects something soon: it spins, then yields, then says that it is time to sleep.
class Backoff {
 public:
  explicit Backoff(Activity& activity) : activity_(activity) {}

  /// Spins or yields briefly. Returns false once the thread should sleep instead.
  bool pause();

 private:
  Activity& activity_;
  int spins_ = 0;
  Timestamp sleep_time_ = INVALID_TIMESTAMP;
};

}  // namespace debrief::detail

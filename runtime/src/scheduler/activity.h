#pragma once

#include <atomic>
#include <functional>
#include <vector>

#include "base/cpu.h"
#include "base/deadline.h"

namespace debrief::detail {

enum class Stage {
  OPEN,
  CLOSING,     ///< Launches from outside threads are refused.
  CANCELLING,  ///< All launches are refused, and what is left is being cancelled.
  STOPPED,
};

/// Something useful for a thread to do while it expects work.
class IdlePoller {
 public:
  virtual void poll() = 0;

 protected:
  ~IdlePoller() = default;
};

/// How far shutdown has come, how many threads could still cause work, and a place to wait for that to
/// change.
class Activity {
 public:
  Stage stage() const { return stage_.load(); }
  void advance_to(Stage stage) { stage_.store(stage); }

  /// Whoever wakes a worker counts it, so the count never passes through zero while work changes hands.
  void count_awake() { ++awake_; }
  void count_asleep() {
    --awake_;
    announce();
  }
  bool is_quiet() const { return awake_.load() == 0; }
  bool is_oversubscribed() const { return awake_.load(std::memory_order_relaxed) > cores_; }

  /// Blocks until `condition` holds, and returns whether it does. Other threads evaluate it too.
  bool await(const std::function<bool()>& condition, Deadline deadline);
  /// Tells those who wait that their conditions may hold now.
  void announce();
  /// The same at the cost of a load, for a thread that will `announce` later in any case.
  void hint() {
    if (watcher_count_.load(std::memory_order_relaxed) != 0) announce();
  }

  std::atomic<IdlePoller*> idle_poller{nullptr};

 private:
  const int cores_ = usable_cpus();
  std::atomic<Stage> stage_{Stage::OPEN};

  alignas(no_false_sharing) std::atomic<int> awake_{0};
  std::atomic<int> watcher_count_{0};
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<const std::function<bool()>*> conditions_;
};

/// Paces a thread that expects something soon: it spins, then yields, then says that it is time to sleep.
class Backoff {
 public:
  explicit Backoff(Activity& activity) : activity_(activity) {}

  /// Lets a moment pass, or returns false if the thread should sleep instead.
  bool pause();

 private:
  Activity& activity_;
  int spins_ = 0;
  Timestamp sleep_time_ = INVALID_TIMESTAMP;
};

}  // namespace debrief::detail

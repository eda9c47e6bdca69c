// Blocking: a task or a callback gives up its processor, and any other thread sleeps.
#pragma once

#include <debrief/runtime/event.h>

#include <functional>

#include "base/blocked_threads.h"
#include "base/deadline.h"
#include "base/profiler.h"
#include "events/event_table.h"
#include "scheduler/activity.h"

namespace debrief::detail {

enum class WaitMode {
  PLAIN,  ///< It can be cancelled, unless the caller is unwinding.
  UNCANCELLABLE,
  HOLDING,  ///< As PLAIN, but the worker runs nothing else meanwhile.
};

/// The waits of a node. Thread-safe.
class Waits {
 public:
  /// `patience` is how long `wait_until_told` blocks before it warns.
  Waits(Activity& activity, EventTable& events, Host& profiler, BlockedThreads& blocked_threads,
        Duration patience)
      : activity_(activity),
        events_(events),
        profiler_(profiler),
        blocked_threads_(blocked_threads),
        patience_(patience) {}

  /// Implements the waits of `Event`. A cancellable wait throws `LimitError` if too many tasks are blocked
  /// already.
  WaitResult wait(EventId event, Deadline deadline, WaitMode mode = WaitMode::PLAIN);
  /// Has the contract of `Event::wait`.
  void wait_or_throw(EventId event);

  /// Passes a waiter to `subscribe` and, unless that returns false, blocks until the waiter's `fired` is
  /// called. Cancellation does not end the wait and no limit refuses it, so a destructor can rely on it. If
  /// it takes long on a thread that is not a worker, the sentence from `describe` goes to stderr.
  void wait_until_told(const std::function<bool(Waiter&)>& subscribe,
                       const std::function<std::string()>& describe);

  /// Returns when every thread that is not a worker has left its wait. Shutdown has woken them by then.
  void await_outside_threads() const {
    spin_until([this] { return outside_waiters_.load() == 0; });
  }

 private:
  class ThreadWait;

  WaitResult wait_for_pending(EventId event, Deadline deadline, bool cancellable, bool holding);

  Activity& activity_;
  EventTable& events_;
  Host& profiler_;
  BlockedThreads& blocked_threads_;
  const Duration patience_;
  std::atomic<int> outside_waiters_{0};
};

/// Suspends the calling job for `time`. Its worker runs other jobs meanwhile, unless `mode` is `HOLDING`.
/// Nothing ends the pause early. The job then queues behind unstarted jobs of its priority, so that polling
/// cannot starve them.
void pause_worker(Duration time, WaitMode mode);

/// A wait that its own worker can end early.
class Interruptible {
 public:
  /// Unless `insist` is set, a wait that is not cancellable goes on.
  virtual void interrupt(bool insist) = 0;
  /// Any thread may ask this.
  virtual EventId awaited_event() const = 0;

 protected:
  ~Interruptible() = default;
};

}  // namespace debrief::detail

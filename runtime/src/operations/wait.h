// Blocking: a task or a callback gives up its processor, and any other thread sleeps.
#pragma once

#include <debrief/runtime/event.h>

#include <functional>

#include "core/deadline.h"

namespace debrief::detail {

class Waiter;

enum class WaitMode {
  PLAIN,  ///< It can be cancelled, unless the caller is unwinding.
  UNCANCELLABLE,
  HOLDING,  ///< As PLAIN, but the worker runs nothing else meanwhile.
};

/// `Event::state`, without asking another node.
EventState known_state(EventId event);

/// The wait behind `Event`'s. If it can be cancelled, it throws `LimitError` when the program needs more
/// tasks to be blocked than there can be.
WaitResult wait_for_event(EventId event, Deadline deadline, WaitMode mode = WaitMode::PLAIN);

/// Calls `subscribe`, and unless that returns false blocks until its waiter is told. Cancellation does not
/// cut it short, and no limit refuses it, so a destructor can rely on it. If it takes long on a thread that
/// is not a worker, the sentence from `describe` goes to stderr.
void wait_until_told(const std::function<bool(Waiter&)>& subscribe,
                     const std::function<std::string()>& describe);

/// Lets the calling worker run other jobs for a time, or with `HOLDING` none. Nothing cuts it short. It then
/// waits its turn, so that jobs which poll cannot keep others from starting.
void pause_worker(Duration time, WaitMode mode);

/// A wait that its own worker can end early.
class Interruptible {
 public:
  /// Unless `insist` is set, a wait that is not cancellable goes on.
  virtual void interrupt(bool insist) = 0;

 protected:
  ~Interruptible() = default;
};

}  // namespace debrief::detail

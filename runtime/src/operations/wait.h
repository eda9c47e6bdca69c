// Blocking: a task or a callback gives up its processor, and any other thread sleeps.
#pragma once

#include <debrief/runtime/event.h>

#include <functional>

#include "core/deadline.h"

namespace debrief::detail {

class Waiter;

/// The wait behind `Event::wait_faultaware` and `Event::wait_for`. Throws `LimitError` if too many tasks are
/// suspended already.
WaitResult wait_for_event(EventId event, Deadline deadline);

/// Calls `subscribe`, and unless that returns false blocks until its waiter is told. Cancellation does not
/// cut it short, and no limit refuses it, so a destructor can rely on it.
void wait_until_told(const std::function<bool(Waiter&)>& subscribe);

/// A wait that its own worker can end early.
class Interruptible {
 public:
  /// Unless `insist` is set, a task that is unwinding goes on waiting.
  virtual void interrupt(bool insist) = 0;

 protected:
  ~Interruptible() = default;
};

}  // namespace debrief::detail

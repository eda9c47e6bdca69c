#pragma once

#include <debrief/runtime/event.h>
#include "events/waiter.h"

namespace debrief::detail {

/// Keeps events that have no slot in the `EventTable`: the phases of barriers, or other nodes' events. Each
/// member has the contract of the table's member of the same name.
class EventSource {
 public:
  virtual EventState state(EventId event) = 0;
  virtual bool add_waiter(EventId event, Waiter& waiter) = 0;
  virtual bool remove_waiter(EventId event, Waiter& waiter) = 0;

 protected:
  ~EventSource() = default;
};

/// The source of barrier phases. These belong to this node, so they can also be cancelled here.
class PhaseSource : public EventSource {
 public:
  /// Has the contract of `Event::cancel`.
  virtual bool cancel(EventId phase, ByteSpan reason, Propagation& propagation) = 0;

 protected:
  ~PhaseSource() = default;
};

}  // namespace debrief::detail

#pragma once

#include <debrief/profiling/mutex.h>
#include <debrief/runtime/event.h>

#include <map>
#include <unordered_map>
#include <unordered_set>

#include "cluster/calls.h"
#include "events/event_source.h"
#include "events/poison_origins.h"
#include "events/poison_set.h"
#include "events/waiter.h"

namespace debrief::detail {

struct ThreadState;

/// What this node knows of other nodes' events, and who waits for them here. One subscription serves all the
/// waiters of an event. Thread-safe.
class RemoteEvents final : public EventSource {
 public:
  RemoteEvents(Links& links, PoisonOrigins& origins) : links_(links), origins_(origins) {}

  /// The state as far as this node has been told; it sends no message. If the event's node has gone, an event
  /// that is not known to have triggered counts as poisoned.
  EventState state(EventId event) override;
  /// Records that the event has fired, as a reply from its node has shown.
  void learn(EventId event, bool poisoned);

  bool add_waiter(EventId event, Waiter& waiter) override;
  bool remove_waiter(EventId event, Waiter& waiter) override;

  /// Handles another node's subscription to an event of this node.
  void on_subscribe(const Incoming& incoming, ThreadState& thread) const;
  void on_fired(const Incoming& incoming, ThreadState& thread);
  void on_node_gone(NodeId node, Propagation& propagation);

 private:
  struct Subscription {
    WaiterList waiters;
    // The same waiters, for `remove_waiter`. An event can be forgotten and subscribed to again, so a waiter
    // may belong to an earlier subscription.
    std::unordered_set<const Waiter*> members;
  };

  EventState known(EventId event) const DEBRIEF_REQUIRES(mutex_);
  void remember(EventId event, bool poisoned) DEBRIEF_REQUIRES(mutex_);

  Links& links_;
  PoisonOrigins& origins_;
  Mutex mutex_;
  std::unordered_map<std::uint64_t, Subscription> subscriptions_ DEBRIEF_GUARDED_BY(mutex_);
  std::map<NodeId, PoisonSet> poisoned_ DEBRIEF_GUARDED_BY(mutex_);
  // Only the most recently triggered events are kept. The node of an older one can be asked again.
  std::unordered_set<std::uint64_t> triggered_ DEBRIEF_GUARDED_BY(mutex_);
  std::deque<std::uint64_t> triggered_in_order_ DEBRIEF_GUARDED_BY(mutex_);
};

}  // namespace debrief::detail

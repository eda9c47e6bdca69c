#pragma once

#include <debrief/runtime/event.h>

#include <unordered_map>
#include <unordered_set>

#include "cluster/calls.h"
#include "events/event_source.h"
#include "events/poison_set.h"
#include "events/waiter.h"

namespace debrief::detail {

struct ThreadState;

/// What this node knows of other nodes' events, and who waits for them here. One subscription serves all the
/// waiters of an event. Thread-safe.
class RemoteEvents final : public EventSource {
 public:
  explicit RemoteEvents(Links& links) : links_(links) {}

  /// Pending unless news has come. The events of a node that has gone are poisoned, unless news had.
  EventState state(EventId event) override;
  void learn(EventId event, bool poisoned);

  bool add_waiter(EventId event, Waiter& waiter) override;
  bool remove_waiter(EventId event, Waiter& waiter) override;

  /// The other side: another node wants to hear of an event of this one.
  void on_subscribe(const Incoming& incoming, ThreadState& thread) const;
  void on_fired(const Incoming& incoming, ThreadState& thread);
  void on_node_gone(NodeId node, Propagation& propagation);

 private:
  struct Subscription {
    WaiterList waiters;
    std::unordered_set<const Waiter*> members;  // An event that was forgotten can be subscribed to again.
  };

  // These two need the lock.
  EventState known(EventId event) const;
  void remember(EventId event, bool poisoned);

  Links& links_;
  std::mutex mutex_;
  std::unordered_map<std::uint64_t, Subscription> subscriptions_;
  PoisonSet poisoned_;
  // Only the latest that triggered, since one that is forgotten can be asked about again.
  std::unordered_set<std::uint64_t> triggered_;
  std::deque<std::uint64_t> triggered_in_order_;
};

}  // namespace debrief::detail

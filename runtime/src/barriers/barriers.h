#pragma once

#include <debrief/profiling/mutex.h>
#include <debrief/runtime/event.h>

#include <functional>
#include <string>
#include <vector>

#include "base/stable_array.h"
#include "events/event_source.h"
#include "events/poison_set.h"

namespace debrief::detail {

class BarrierState;
class PoisonOrigins;
struct EventThread;

/// A node's barriers, found by the ids of their phases. Thread-safe; a barrier's lock is taken before this
/// table's.
class Barriers final : public PhaseSource {
 public:
  Barriers(NodeId node, PoisonOrigins& origins);
  ~Barriers();

  /// Returns the first phase.
  EventId create(std::string_view name, std::uint32_t arrivals);
  /// Returns the barrier of `phase`. Throws `UsageError` if the id does not belong to this table.
  BarrierState& of(EventId phase) const;

  EventState state(EventId phase) override;
  bool add_waiter(EventId phase, Waiter& waiter) override;
  bool remove_waiter(EventId phase, Waiter& waiter) override;
  bool cancel(EventId phase, ByteSpan reason, Propagation& propagation) override;

  /// `Barrier::destroy`, on behalf of the task `cause`.
  void destroy(EventId phase, EventThread& thread, EventId cause) const;
  /// Ends every barrier, and returns how many phases that cancelled.
  std::size_t cancel_all(ByteSpan reason, Propagation& propagation) const;
  /// A sentence for each phase that something waits for, up to `limit`.
  std::vector<std::string> describe_awaited(std::size_t limit) const;
  /// Visits each phase that has been used and has not fired, with its barrier locked.
  void for_each_pending(const std::function<void(EventId, const WaiterList&)>& visit) const;

 private:
  friend class BarrierState;
  /// Makes the state of a finished barrier available to `create`.
  void reuse(BarrierState& state);

  // Each runtime continues the previous one's phase numbers, so that a phase kept from an earlier runtime is
  // refused and not taken for a new one.
  static inline constinit std::uint32_t last_number_ = 0;
  PoisonOrigins& origins_;
  const NodeId node_;
  const std::uint32_t base_number_;
  StableArray<std::unique_ptr<BarrierState>> states_;  // Appended to under the lock, and read without it.
  Mutex mutex_;
  std::vector<BarrierState*> spare_ DEBRIEF_GUARDED_BY(mutex_);
  PoisonSet poisoned_;
};

}  // namespace debrief::detail

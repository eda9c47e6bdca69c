#pragma once

#include <debrief/runtime/event.h>

#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "base/stable_array.h"
#include "events/event_source.h"
#include "events/poison_set.h"

namespace debrief::detail {

class BarrierState;
struct EventThread;

/// A node's barriers, found by the ids of their phases. Thread-safe; a barrier's lock is taken before this
/// table's.
class Barriers final : public PhaseSource {
 public:
  explicit Barriers(NodeId node);
  ~Barriers();

  /// Returns the first phase.
  EventId create(std::string_view name, std::uint32_t arrivals);
  /// Throws `UsageError` if `phase` cannot be one of this table's.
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
  void reuse(BarrierState& state);

  // Each runtime numbers on from the one before, so that a phase kept from that one is refused, not mistaken.
  static inline constinit std::uint32_t last_number_ = 0;
  const NodeId node_;
  const std::uint32_t base_number_;
  StableArray<std::unique_ptr<BarrierState>> states_;
  std::mutex mutex_;
  std::vector<BarrierState*> spare_;
  PoisonSet poisoned_;
};

}  // namespace debrief::detail

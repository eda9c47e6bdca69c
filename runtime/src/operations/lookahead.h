#pragma once

#include <debrief/profiling/mutex.h>

#include <optional>
#include <unordered_map>
#include <vector>

#include "events/event_table.h"
#include "operations/device_work.h"

namespace debrief::detail {

class Operation;
struct ThreadState;

/// What an operation needs of the work that it is queued behind.
struct FollowerNeeds {
  std::size_t gpu = 0;
  bool uses_host = true;  ///< It runs the client's code, or reads the host's memory.
};

/// Starts an operation early if its precondition waits only for work that is already queued on the same GPU.
/// Such a *follower* queues its own work behind that of its *leaders*, so the device need not idle until the
/// host notices their end. It still completes only after its precondition has fired, and inherits its poison.
/// Thread-safe.
class Lookahead {
 public:
  /// With no `gpus`, it is off.
  Lookahead(NodeRank self, EventTable& events, std::size_t gpus)
      : self_(self), events_(events), gpu_count_(gpus), offers_by_gpu_(gpus) {}

  bool is_on() const { return gpu_count_ != 0; }
  std::size_t gpu_count() const { return gpu_count_; }

  /// Whether the GPU has so many leaders that a follower should become one only once it has caught up.
  bool is_far_ahead(std::size_t gpu);
  /// Makes a running operation a leader until `withdraw`, and starts the followers that this allows.
  void offer(const Operation& operation, Leader leader, ThreadState& thread);
  void withdraw(const Operation& operation);

  /// Starts the operation of this event, which may have fired, if it can follow now.
  void consider(EventId follower, ThreadState& thread);
  /// The leaders of all that `precondition` still waits for. Empty if anything else is among that.
  std::vector<Leader> leaders_of(EventId precondition, FollowerNeeds needs, EventId* last = nullptr);

 private:
  struct Offer {
    const Operation* operation;
    Leader leader;
  };

  bool has_slot(EventId event) const {
    return event.exists() && !self_.is_foreign(event) && !is_phase(event);
  }
  /// The pending events behind `precondition`, looking through merges. Empty if there are too many, or one is
  /// poisoned.
  std::vector<EventId> pending_inputs(EventId precondition);
  /// The events that wait for `event`, looking through merges.
  std::vector<EventId> dependents_of(EventId event);

  const NodeRank self_;
  EventTable& events_;
  const std::size_t gpu_count_;
  Mutex mutex_;
  std::unordered_map<std::uint64_t, Offer> offers_ DEBRIEF_GUARDED_BY(mutex_);  // By finish event.
  std::vector<int> offers_by_gpu_ DEBRIEF_GUARDED_BY(mutex_);
};

}  // namespace debrief::detail

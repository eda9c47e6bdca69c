#pragma once

#include <debrief/profiling/byte_array.h>
#include <debrief/profiling/ids.h>

#include <optional>
#include <string>
#include <vector>

namespace debrief::detail {

class Propagation;
struct EventThread;

/// A request to cancel a pending event.
struct Cancellation {
  enum Urgency {
    IF_UNSTARTED,  ///< Leaves a running operation alone.
    REQUESTED,     ///< Also interrupts a running operation, as `Event::cancel` does.
    /// For ending a deadlock. Also poisons events that follow others, and ends uncancellable waits.
    LAST_RESORT,
  };

  ByteSpan reason;
  Urgency urgency = REQUESTED;
};

/// The outcome of `EventProducer::claim`.
enum class Claim {
  REFUSED,      ///< It is too late, or this is not something that can be cancelled.
  INTERRUPTED,  ///< It is running, and will poison its event itself.
  TO_SETTLE,    ///< The caller must call `settle_claimed`, and the producer lives until then.
};

/// The operation, merge or user event that will fire a pending event. It lives in the event's slot, and
/// recycles the slot once the event has fired.
class EventProducer {
 public:
  enum Role { OPERATION, USER_EVENT, MERGE };

  explicit EventProducer(EventId event) : event_(event) {}
  EventProducer(const EventProducer&) = delete;
  EventProducer& operator=(const EventProducer&) = delete;
  virtual ~EventProducer() = default;

  EventId event() const { return event_; }

  // These six are called with the event locked, which keeps the producer alive.
  virtual Role role() const = 0;
  virtual std::string describe() const = 0;
  /// The first half of a cancellation: wins or loses the race with the producer's own progress.
  virtual Claim claim(const Cancellation& cancellation, EventThread& thread) = 0;
  virtual bool set_priority(int /*priority*/) { return false; }
  /// The node that the operation has been sent to, if any.
  virtual std::optional<NodeId> host() const { return std::nullopt; }

  /// If this is a merge that triggers exactly when all its inputs have, and `inputs` would not grow past
  /// `limit`, appends them and returns true.
  virtual bool list_inputs(std::vector<EventId>& /*inputs*/, std::size_t /*limit*/) const { return false; }

  /// The subgraph instantiation that this is a step of, if any. It never changes, so it needs no lock.
  virtual EventId enclosing_subgraph() const { return {}; }

  /// The second half of a cancellation: poisons the event. Called after the lock has been released.
  virtual void settle_claimed(Propagation& propagation) = 0;

 private:
  const EventId event_;
};

}  // namespace debrief::detail

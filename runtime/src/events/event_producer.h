#pragma once

#include <debrief/profiling/byte_array.h>
#include <debrief/profiling/ids.h>

#include <optional>
#include <string>

namespace debrief::detail {

class Propagation;
struct EventThread;

struct Cancellation {
  enum Urgency {
    IF_UNSTARTED,
    REQUESTED,
    /// For a deadlock at shutdown. Also poisons events that follow others, and ends uncancellable waits.
    LAST_RESORT,
  };

  ByteSpan reason;
  Urgency urgency = REQUESTED;
};

enum class Claim {
  REFUSED,      ///< It is too late, or this is not something that can be cancelled.
  INTERRUPTED,  ///< It is running, and will poison its event itself.
  TO_SETTLE,    ///< The caller must call `settle_claimed`, and the producer lives until then.
};

/// What a pending event stands for. It lives in the event's slot, and recycles that once the event has fired.
class EventProducer {
 public:
  enum Role { OPERATION, USER_EVENT, MERGE };

  explicit EventProducer(EventId event) : event_(event) {}
  EventProducer(const EventProducer&) = delete;
  EventProducer& operator=(const EventProducer&) = delete;
  virtual ~EventProducer() = default;

  EventId event() const { return event_; }

  // These five are called with the event locked, which keeps the producer alive.
  virtual Role role() const = 0;
  virtual std::string describe() const = 0;
  virtual Claim claim(const Cancellation& cancellation, EventThread& thread) = 0;
  virtual bool set_priority(int /*priority*/) { return false; }
  /// The node that its operation has left for, if any.
  virtual std::optional<NodeId> host() const { return std::nullopt; }

  /// The subgraph instantiation that it is a step of, if any. It never changes, so it needs no lock.
virtual EventId enclosing_subgraph() const { return {}; }

/// Poisons the event. Called after the lock has been released.
  virtual void settle_claimed(Propagation& propagation) = 0;

 private:
  const EventId event_;
};

}  // namespace debrief::detail

#pragma once

#include <debrief/profiling/collection.h>
#include <debrief/runtime/processor.h>

#include "events/event_producer.h"
#include "events/event_thread.h"
#include "events/waiter.h"
#include "operations/launch_record.h"
#include "operations/origin.h"
#include "scheduler/job.h"

namespace debrief::detail {

class Interruptible;
struct RoutedCollection;
struct ThreadState;
struct Launch;

/// Work for a worker, with a precondition, requests and a finish event. This class takes it from launch to
/// settlement, whichever way it ends, and a subclass does the work.
///
/// The precondition's list and then a worker's queue own an operation, and in the ordinary course nobody else
/// touches it. A cancellation that gets in before it starts settles it at once, and then whichever of the two
/// parties lets go last recycles it.
class Operation : public EventProducer, protected Job, public Waiter {
 public:
  /// Makes the event exist and the operation wait or queue. It may be gone on return.
  void submit(ThreadState& thread);
  /// Only makes the event exist. The caller then calls `fired`, as the precondition would have.
  void publish(ThreadState& thread, Timestamp create_time);
  /// The same for one whose precondition `propagation` has seen trigger. The caller then calls `queue`.
  void publish_ready(Propagation& propagation, Timestamp create_time);
  /// The same for one that became ready on the node that launched it.
  void publish_ready(ThreadState& thread, Timestamp create_time, Timestamp ready_time, EventId enabler);
  void queue(SchedulerThread& thread) { destination_.post(*this, thread); }
  void fired(bool poisoned, Propagation& propagation) final;

  Role role() const final { return OPERATION; }
  std::string describe() const final;
  Claim claim(const Cancellation& cancellation, EventThread& thread) final;
  bool set_priority(int priority) final;
  void settle_claimed(Propagation& propagation) final;

  EventId holds_up() const final { return event(); }

  std::string_view name() const { return record_.name.text(); }
  int depth() const { return depth_of(rank); }
  /// The finish event that clients know it by.
  EventId public_event() const { return record_.is_hosted ? origin()->finish : event(); }

  // For the thread that is running it.
  bool is_interrupted() const { return phase_.load(std::memory_order_acquire) == Phase::INTERRUPTED; }
  ByteSpan cancellation_reason() const { return reason_->bytes(); }
  /// Says which wait it is blocked in, or with null that it is in none.
  void set_blocked(Interruptible* wait, EventTable& events);

 protected:
  using Status = ProfilingMeasurements::OperationStatus;

  Operation(EventId event, const Launch& launch, Destination& destination);

  /// Takes hold of what the work needs, just before it becomes ready.
  virtual void acquire(ThreadState& /*thread*/) {}
  /// Undoes `acquire` for work that will never be executed.
  virtual void relinquish(Propagation& /*propagation*/) {}
  /// Does the work, on a worker, adding the measurements that are particular to it. It must call
  /// `stop_running` before it decides on the ending.
  virtual Ending execute(ThreadState& thread, ProfilingMeasurementCollection& collection) = 0;
  /// Releases what `execute` would have used, and adds what can be said of work that was never done.
  virtual void discard(ThreadState& thread, ProfilingMeasurementCollection& collection) = 0;
  virtual OperationKind kind() const = 0;
  virtual Explanation explain_absence(ProfilingMeasurementID id, Outcome outcome) const = 0;

  /// Set if another node launched it.
  virtual const Origin* origin() const { return nullptr; }
  /// Tells the work that it has been cancelled. Called with the event locked.
  virtual void interrupt(EventThread& thread, bool insist);

  /// Returns false if it has been cancelled, and then the caller must `release_hold`.
  bool start_running() { return advance(Phase::READY, Phase::RUNNING); }
  bool is_running() const { return phase_.load() == Phase::RUNNING || is_interrupted(); }
  void release_hold(EventThread& thread);
  const LaunchRecord& record() const { return record_; }
  Destination& destination() const { return destination_; }
  /// Ends the time in which it can be cancelled. Returns false if it was.
  bool stop_running() { return phase_.exchange(Phase::ENDED) == Phase::RUNNING; }
  Timestamp stamp() const { return record_.stamp(); }
  int priority() const { return priority_of(rank); }

 private:
  enum class Phase : std::uint8_t {
    WAITING,
    RERANKING,  // For a moment, under the event's lock. Then it is WAITING again.
    READY,
    RUNNING,
    INTERRUPTED,
    CANCELLED_WAITING,
    CANCELLED_READY,
    ENDED,
  };
  class Interruption;
  /// A worker's id without its node, in two bytes.
  struct PackedWorker {
    std::uint16_t index : 13 = 0;
    ProcessorKind kind : 3 = ProcessorKind::NONE;
  };
  static_assert(sizeof(PackedWorker) == 2);

  void run(SchedulerThread& worker) noexcept final;
  bool advance(Phase from, Phase to) { return phase_.compare_exchange_strong(from, to); }
  /// Returns false if it has been cancelled.
  bool stop_waiting(Phase next);
  void settle_unstarted(Status status, bool was_ready, Propagation& propagation);
  void settle(const Ending& ending, bool was_ready, RoutedCollection& answers, Propagation& propagation);
  ProcessorId worker_id() const { return ProcessorId::make(event().node(), worker_.kind, worker_.index); }

  Destination& destination_;
  Interruptible* wait_ = nullptr;      // Guarded by the event's lock.
  std::unique_ptr<ByteArray> reason_;  // Set, under the event's lock, before the phase shows a cancellation.
  // Its enabler and ready time are written while WAITING, and read only by one who has seen it READY. The
  // three fields after it go in its padding, without which a task would not fit in its slot.
  [[no_unique_address]] LaunchRecord record_;
  std::atomic<Phase> phase_{Phase::WAITING};
  std::atomic<bool> is_one_hold_released_{false};
  PackedWorker worker_;  // Set before it is RUNNING.
};

}  // namespace debrief::detail

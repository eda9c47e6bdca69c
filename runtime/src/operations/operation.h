#pragma once

#include <debrief/profiling/collection.h>
#include <debrief/profiling/host/running_note.h>
#include <debrief/runtime/processor.h>

#include "events/event_producer.h"
#include "events/event_thread.h"
#include "events/waiter.h"
#include "operations/launch_record.h"
#include "operations/lookahead.h"
#include "operations/origin.h"
#include "scheduler/job.h"

namespace debrief::detail {

class Interruptible;
struct OperationRun;
struct ThreadState;
struct Launch;

/// Work for a worker, with a precondition, requests and a finish event. This class takes the operation from
/// its launch until its requests are answered and its event has fired, however it ends. A subclass does the
/// work.
///
/// An operation is owned by its precondition's waiter list, and then by a worker's queue. Normally no other
/// thread touches it. If it is cancelled before it starts, the canceller settles it at once. The canceller
/// and the owner then each have a *hold* on it, and the last to call `release_hold` recycles it.
class Operation : public EventProducer, protected Job, public Waiter {
 public:
  /// Publishes the finish event, and queues the operation or subscribes it to its precondition. The operation
  /// may already have been destroyed when this returns.
  void submit(ThreadState& thread);
  /// Only publishes the finish event. The caller must later call `fired`, in place of the precondition.
  void publish(ThreadState& thread, Timestamp create_time);
  /// Publishes an operation whose precondition has triggered in `propagation`. Call `queue` next.
  void publish_ready(Propagation& propagation, Timestamp create_time);
  /// Publishes an operation that became ready on the node that launched it. Call `queue` next.
  void publish_ready(ThreadState& thread, Timestamp create_time, Timestamp ready_time, EventId enabler);
  void queue(ThreadState& thread);
  void fired(bool poisoned, Propagation& propagation) final;

  // For `Lookahead`.
  /// Nothing unless the operation could be queued behind other work on a GPU.
  std::optional<FollowerNeeds> needs_as_follower(const ThreadState& thread) const;
  /// In place of `fired`, for an operation that has been taken off its precondition's list.
  void start_early(EventId enabler, ThreadState& thread);
  /// For `LateAnswers`: answers the requests that are left, and destroys the operation.
  void answer_late(OperationRun& run, ThreadState& thread);

  Role role() const final { return OPERATION; }
  std::string describe() const final;
  Claim claim(const Cancellation& cancellation, EventThread& thread) final;
  bool set_priority(int priority) final;
  void settle_claimed(Propagation& propagation) final;

  EventId holds_up() const final { return event(); }

  std::string_view name() const { return record_.name.text(); }
  EventId precondition() const { return record_.precondition; }
  int depth() const { return depth_of(rank); }
  /// The finish event that clients see. For an operation that another node launched, this is that node's
  /// event.
  EventId public_event() const { return record_.is_hosted ? origin()->finish : event(); }

  bool is_interrupted() const { return phase_.load(std::memory_order_acquire) == Phase::INTERRUPTED; }

  // Only the thread that is running the operation calls these.
  ByteSpan cancellation_reason() const { return reason_->bytes(); }
  /// Records the wait that the operation is blocked in, so that a cancellation can end it. Null clears it.
  void set_blocked(Interruptible* wait, EventTable& events);

 protected:
  using Status = ProfilingMeasurements::OperationStatus;

  Operation(EventId event, const Launch& launch, Destination& destination);

  /// Acquires what the work needs, such as a transfer's instances, just before the operation becomes ready.
  virtual void acquire(ThreadState& /*thread*/) {}
  /// Undoes `acquire` for work that will never be executed.
  virtual void relinquish(Propagation& /*propagation*/) {}
  /// Does the work, on a worker, adding the measurements that are particular to it. It must call
  /// `stop_running` before it decides on the ending.
  virtual Ending execute(ThreadState& thread, OperationRun& run) = 0;
  /// Called instead of `execute` if the operation never starts. Releases what the work would have used, and
  /// adds the measurements that still apply.
  virtual void discard(ThreadState& thread, ProfilingMeasurementCollection& collection) = 0;
  virtual OperationKind kind() const = 0;
  virtual Explanation explain_absence(ProfilingMeasurementID id, Outcome outcome) const = 0;

  /// Implements `needs_as_follower`. It is called with the event locked, so it must take no lock.
  virtual std::optional<FollowerNeeds> needs_of_leaders(const ThreadState& /*thread*/) const {
    return std::nullopt;
  }
  /// Null unless another node launched the operation.
  virtual const Origin* origin() const { return nullptr; }
  /// Tells running work that it has been cancelled. For `insist`, see `Interruptible::interrupt`. Called with
  /// the event locked.
  virtual void interrupt(EventThread& thread, bool insist);

  /// Returns false if the operation has been cancelled. The caller must then call `release_hold`.
  bool start_running() { return advance(Phase::READY, Phase::RUNNING); }
  bool is_running() const { return phase_.load() == Phase::RUNNING || is_interrupted(); }
  void release_hold(EventThread& thread);
  /// Lets the recording name this operation while it runs, if it is one of those that are recorded.
  void begin_note(RunningNote& note, ThreadState& thread, Timestamp start_time) const;
  const LaunchRecord& record() const { return record_; }
  /// Not while a `RunningNote` refers to the record.
  void correct_ready_time(Timestamp time) { record_.ready_time = time; }
  Destination& destination() const { return destination_; }
  /// After this, the operation can no longer be cancelled. Returns false if it was cancelled while it ran.
  bool stop_running() { return phase_.exchange(Phase::ENDED) == Phase::RUNNING; }
  Timestamp stamp() const { return record_.stamp(); }
  int priority() const { return priority_of(rank); }

 private:
  enum class Phase : std::uint8_t {
    WAITING,
    RERANKING,  // Briefly, while `set_priority` changes the rank. Then it is WAITING again.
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
  void run_beside_gpus(ThreadState& thread);
  /// Returns false if the operation was cancelled first, in which case it may have been destroyed.
  bool begin_run(ThreadState& thread);
  /// Executes and settles the operation. The caller then disposes of it, and runs the propagation.
  void execute_and_settle(OperationRun& run, bool may_answer_late, Propagation& propagation);
  void become_ready(Propagation& propagation);
  bool advance(Phase from, Phase to) { return phase_.compare_exchange_strong(from, to); }
  /// Moves from WAITING to `next`. Returns false if the operation has been cancelled.
  bool stop_waiting(Phase next);
  void settle_unstarted(Status status, bool was_ready, Propagation& propagation);
  /// Answers the requests, logs a failure that no response reports, and fires the finish event.
  void settle(const Ending& ending, bool was_ready, OperationRun& run, Propagation& propagation);
  ProcessorId worker_id() const { return ProcessorId::make(event().node(), worker_.kind, worker_.index); }

  Destination& destination_;
  Interruptible* wait_ = nullptr;      // Guarded by the event's lock.
  std::unique_ptr<ByteArray> reason_;  // Set, under the event's lock, before the phase shows a cancellation.
  // The record's enabler and ready time are written in the phase WAITING, and read only by a thread that has
  // seen READY. The three members after it go in its tail padding; otherwise a task would not fit in its
  // slot.
  [[no_unique_address]] LaunchRecord record_;
  std::atomic<Phase> phase_{Phase::WAITING};
  std::atomic<bool> is_one_hold_released_{false};
  PackedWorker worker_;  // Set before it is RUNNING.
};

}  // namespace debrief::detail

#pragma once

#include <debrief/profiling/mutex.h>
#include <debrief/runtime/config.h>

#include <map>

#include "delivery/route.h"
#include "events/event_table.h"
#include "operations/launch_record.h"

namespace debrief::detail {

class Barriers;
struct ThreadState;

/// The state of one barrier, reused for another after its destruction. Thread-safe.
///
/// A phase's id holds this object's index and a number, so that any holder can name the next phase. The
/// numbers continue from one barrier to the next. All phases below `first_open_` have fired, and cost no
/// memory unless they were poisoned.
class BarrierState {
 public:
  struct Arrival : ProfilingMeasurements::OperationBarrierArrivals::Arrival {
    std::uint32_t count;
  };

  BarrierState(Barriers& table, std::uint64_t index);
  ~BarrierState();

  static std::uint64_t index_of(EventId phase) { return phase.id % phase_flag >> number_bits; }
  [[noreturn]] static void throw_unknown(EventId phase);

  /// Begins a new barrier, and returns its first phase.
  EventId open(std::string_view name, std::uint32_t arrivals);

  // Each has the contract of the corresponding member of `Barrier`, `Event` or `EventTable`.
  EventState state(EventId phase);
  bool add_waiter(EventId phase, Waiter& waiter);
  bool remove_waiter(EventId phase, Waiter& waiter);
  EventId next(EventId phase);
  void add_requests(EventId phase, const Launch& launch);
  bool cancel(EventId phase, ByteSpan reason, Propagation& propagation);
  void destroy(EventId phase, Propagation& propagation);

  /// The first half of an arrival: reserves `count` of the phase's arrivals, or throws `UsageError` if too
  /// few are left. `count` must not be zero. Returns false if the phase is poisoned, in which case the
  /// arrival is ignored.
  bool promise(EventId phase, std::uint32_t count, ThreadState& thread);
  /// The second half of an arrival: counts it, once its precondition has fired.
  void count(EventId phase, Arrival arrival, bool poisoned, Propagation& propagation);
  /// Destroys the barrier and cancels every pending phase, even one whose arrivals are all promised. Returns
  /// how many phases it cancelled.
  std::size_t cancel_all(ByteSpan reason, Propagation& propagation);
  /// Adds a sentence for each phase that something waits for, up to `limit` sentences in all.
  void describe_awaited(std::vector<std::string>& sentences, std::size_t limit);
  /// Visits each phase that has been used and has not fired, with the barrier locked.
  void for_each_pending(const std::function<void(EventId, const WaiterList&)>& visit);

 private:
  using Number = std::uint32_t;
  using Status = ProfilingMeasurements::OperationStatus;
  static constexpr unsigned number_bits = 27;
  static_assert(limits::barriers << number_bits == phase_flag);
  static_assert(2 * limits::phases_per_barrier == std::size_t{1} << number_bits);

  /// A phase's state. It is created at the first use, and kept until it and all earlier phases have fired.
  struct Phase {
    std::uint32_t promised = 0;  // Arrivals made, including those still waiting for a precondition.
    ProfilingMeasurements::OperationBarrierArrivals arrivals;
    Timestamp create_time = Clock::now();
    Timestamp first_arrival_time = INVALID_TIMESTAMP;
    EventId poisoned_precondition;
    bool has_fired = false;
    RoutedRequests requests;
    WaiterList waiters;
  };

  EventId id_of(Number number) const { return {id_bits_ | number}; }
  /// Throws `UsageError` for a phase that was never handed out.
  Number number_of(EventId phase) const DEBRIEF_REQUIRES(mutex_);
  /// Returns the phase's state, creating it if need be, or null if the phase has fired.
  Phase* pending(Number number) DEBRIEF_REQUIRES(mutex_);
  /// Marks the barrier destroyed, and cancels the pending phases with fewer than `promised` arrivals
  /// promised. Returns how many it cancelled.
  std::size_t cancel_short_of(std::uint64_t promised, ByteSpan reason, Propagation& propagation)
      DEBRIEF_REQUIRES(mutex_);
  void fire(Number number, Phase& phase, const Status& status, Propagation& propagation)
      DEBRIEF_REQUIRES(mutex_);
  /// Sends the responses to the phase's profiling requests.
  void answer(Number number, const Phase& phase, const Status& status, Propagation& propagation) const
      DEBRIEF_REQUIRES(mutex_);
  /// Fires the complete phases at the front, and forgets those that have fired.
  void advance(Propagation& propagation) DEBRIEF_REQUIRES(mutex_);
  std::string describe(Number number) const DEBRIEF_REQUIRES(mutex_);

  Barriers& table_;
  const std::uint64_t id_bits_;  // The bits of a phase's id other than its number.
  Mutex mutex_;
  std::string name_ DEBRIEF_GUARDED_BY(mutex_);
  std::uint32_t expected_ DEBRIEF_GUARDED_BY(mutex_) = 0;  // Zero between barriers.
  bool is_destroyed_ DEBRIEF_GUARDED_BY(mutex_) = true;
  Number first_ DEBRIEF_GUARDED_BY(mutex_);  // The current barrier's first phase.
  Number first_open_ DEBRIEF_GUARDED_BY(mutex_);
  Number end_ DEBRIEF_GUARDED_BY(mutex_);  // One past the last phase that was handed out.
  std::map<Number, Phase> phases_ DEBRIEF_GUARDED_BY(mutex_);
};

/// Implements `Barrier::arrive` for a barrier of this node. `arrival` says who is arriving.
void arrive_at(const Barriers& barriers, ThreadState& thread, EventId phase,
               const BarrierState::Arrival& arrival);

}  // namespace debrief::detail

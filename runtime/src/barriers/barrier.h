#pragma once

#include <debrief/runtime/config.h>

#include <map>
#include <mutex>

#include "delivery/route.h"
#include "events/event_table.h"
#include "operations/launch_record.h"

namespace debrief::detail {

class Barriers;
struct ThreadState;

/// A barrier, and after its destruction the next one. A phase's id holds this object's index and a number, so
/// that any holder can name the next phase. The numbers run on from one barrier to the next: all below
/// `first_open_` have fired, and cost no memory unless they were poisoned. Thread-safe.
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

  // Each has the contract of the public call, or of the `EventTable` member.
  EventState state(EventId phase);
  bool add_waiter(EventId phase, Waiter& waiter);
  bool remove_waiter(EventId phase, Waiter& waiter);
  EventId next(EventId phase);
  void add_requests(EventId phase, const Launch& launch);
  bool cancel(EventId phase, ByteSpan reason, Propagation& propagation);
  void destroy(EventId phase, Propagation& propagation);

  /// The first half of an arrival, which may refuse it. Returns false if it is to be ignored.
  bool promise(EventId phase, std::uint32_t count, ThreadState& thread);
  /// The second half, when its precondition has fired.
  void count(EventId phase, Arrival arrival, bool poisoned, Propagation& propagation);
  /// Ends the barrier whatever has been promised, and returns how many phases that cancelled.
  std::size_t cancel_all(ByteSpan reason, Propagation& propagation);
  /// Adds a sentence for each phase that something waits for, up to `limit` sentences in all.
  void describe_awaited(std::vector<std::string>& sentences, std::size_t limit);
  void for_each_pending(const std::function<void(EventId, const WaiterList&)>& visit);

 private:
  using Number = std::uint32_t;
  using Status = ProfilingMeasurements::OperationStatus;
  static constexpr unsigned number_bits = 27;
  static_assert(limits::barriers << number_bits == phase_flag);
  static_assert(2 * limits::phases_per_barrier == std::size_t{1} << number_bits);

  /// A phase that something has been done with, until it and all before it have fired.
  struct Phase {
    std::uint32_t promised = 0;
    ProfilingMeasurements::OperationBarrierArrivals arrivals;
    Timestamp create_time = Clock::now();
    Timestamp first_arrival_time = INVALID_TIMESTAMP;
    EventId poisoned_precondition;
    bool has_fired = false;
    RoutedRequests requests;
    WaiterList waiters;
  };

  // These are called with the barrier locked.
  EventId id_of(Number number) const { return {id_bits_ | number}; }
  /// Throws `UsageError` for a phase that was never handed out.
  Number number_of(EventId phase) const;
  /// Null if it has fired.
  Phase* pending(Number number);
  std::size_t cancel_short_of(std::uint64_t promised, ByteSpan reason, Propagation& propagation);
  void fire(Number number, Phase& phase, const Status& status, Propagation& propagation);
  void answer(Number number, const Phase& phase, const Status& status, Propagation& propagation) const;
  /// Fires the complete phases at the front, and forgets those that have fired.
  void advance(Propagation& propagation);
  std::string describe(Number number) const;

  Barriers& table_;
  const std::uint64_t id_bits_;  // All but the number.
  std::mutex mutex_;
  std::string name_;
  std::uint32_t expected_ = 0;  // Zero between barriers.
  bool is_destroyed_ = true;
  Number first_;  // Of the present barrier.
  Number first_open_;
  Number end_;  // Past the last that was handed out.
  std::map<Number, Phase> phases_;
};

/// `Barrier::arrive`, on behalf of whoever `arrival` names, at a barrier of this node.
void arrive_at(const Barriers& barriers, ThreadState& thread, EventId phase,
               const BarrierState::Arrival& arrival);

}  // namespace debrief::detail

/// @file
/// Measurements of operations in general, and of tasks.
#pragma once

#include <debrief/profiling/byte_array.h>
#include <debrief/profiling/clock.h>
#include <debrief/profiling/ids.h>
#include <debrief/profiling/measurements/id.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#pragma GCC visibility push(default)

namespace debrief {

/// The runtime's values of `OperationStatus::error_code`. Positive codes belong to applications.
namespace Faults {
enum : int {
  ERROR_POISONED_EVENT = -1000,        ///< The task waited on a poisoned event; the details are its id.
  ERROR_POISONED_PRECONDITION = -999,  ///< The details are the precondition's id.
  ERROR_CANCELLED = -998,              ///< The details are the reason given.
  ERROR_UNCAUGHT_EXCEPTION = -997,     ///< The details are its `what()`, or else name its type.
  ERROR_BAD_TRANSFER = -996,           ///< The details say why the data could not be moved.
  ERROR_DEVICE = -995,                 ///< The details are the GPU driver's message.
  ERROR_NODE_LOST = -994,              ///< The details name the node, and say how it was lost.
  ERROR_NOT_REGISTERED = -993,         ///< The details name the task, and the node that lacks it.
  ERROR_APPLICATION_DEFINED = 0,
};
}  // namespace Faults

/// No response is of the kind `CALLBACK`. An analysis gives it to the calls of callbacks.
enum class OperationKind : std::uint16_t { TASK, TRANSFER, BARRIER_PHASE, SUBGRAPH, INSTANCE, CALLBACK };

std::ostream& operator<<(std::ostream& out, OperationKind kind);

namespace ProfilingMeasurements {

/// How the operation ended.
struct OperationStatus {
  static constexpr ProfilingMeasurementID ID = PMID_OP_STATUS;
  static constexpr MeasurementTraits TRAITS{ID, Applicability::OPERATIONS, MeasurementTraits::RECORDED};

  /// `RUNNING`, `INTERRUPT_REQUESTED`, `WAITING` and `READY` keep Realm's numbering, and are never reported.
  enum Result : std::uint16_t {
    COMPLETED_SUCCESSFULLY,
    COMPLETED_WITH_ERRORS,  ///< The body returned, but asynchronous work that it started failed.
    RUNNING,
    INTERRUPT_REQUESTED,
    TERMINATED_EARLY,  ///< It started, then threw, reported a fault or was cancelled.
    WAITING,
    READY,
    CANCELLED,  ///< It never started, or started early on a GPU and its precondition was then poisoned.
  };

  Result result = COMPLETED_SUCCESSFULLY;
  int error_code = 0;
  ByteArray error_details{};

  bool succeeded() const { return result == COMPLETED_SUCCESSFULLY; }
  /// The event to blame, if the error code is one of the two about poison.
  std::optional<EventId> poisoned_event() const;
  bool operator==(const OperationStatus&) const = default;
};

/// The status, present only if the operation did not succeed. Ask for it alone to hear of failures only.
struct OperationAbnormalStatus : OperationStatus {
  static constexpr ProfilingMeasurementID ID = PMID_OP_STATUS_ABNORMAL;
  static constexpr MeasurementTraits TRAITS{ID, Applicability::FAILED_OPERATIONS,
                                            MeasurementTraits::ON_REQUEST};
};

/// The stack at the place where a failed task threw, innermost frame first.
struct OperationBacktrace {
  static constexpr ProfilingMeasurementID ID = PMID_OP_BACKTRACE;
  static constexpr MeasurementTraits TRAITS{ID, Applicability::TASKS, MeasurementTraits::ON_REQUEST};

  std::vector<std::uintptr_t> pcs{};
  std::vector<std::string> symbols{};  ///< One for each of `pcs`; empty where nothing is known.

  bool operator==(const OperationBacktrace&) const = default;
};

/// The moments of an operation's life. Those that it reached are in this order.
struct OperationTimeline {
  static constexpr ProfilingMeasurementID ID = PMID_OP_TIMELINE;
  static constexpr MeasurementTraits TRAITS{ID, Applicability::OPERATIONS, MeasurementTraits::RECORDED};
  static constexpr Timestamp INVALID_TIMESTAMP = debrief::INVALID_TIMESTAMP;

  Timestamp create_time = INVALID_TIMESTAMP;    ///< It was launched.
  Timestamp ready_time = INVALID_TIMESTAMP;     ///< Its precondition had triggered, or a GPU took it early.
  Timestamp start_time = INVALID_TIMESTAMP;     ///< Its body began.
  Timestamp end_time = INVALID_TIMESTAMP;       ///< Its body returned; invalid if it terminated early.
  Timestamp complete_time = INVALID_TIMESTAMP;  ///< All its work had stopped, whatever the outcome.

  /// Whether all five moments were reached.
  bool is_valid() const { return dependency_delay() && run_time() && total_time(); }
  std::optional<Duration> dependency_delay() const { return elapsed(create_time, ready_time); }
  std::optional<Duration> queue_delay() const { return elapsed(ready_time, start_time); }
  /// From start to end, time spent blocked included.
  std::optional<Duration> run_time() const { return elapsed(start_time, end_time); }
  std::optional<Duration> total_time() const { return elapsed(create_time, complete_time); }
  bool operator==(const OperationTimeline&) const = default;
};

/// The waits that really blocked the task, in program order.
struct OperationEventWaits {
  static constexpr ProfilingMeasurementID ID = PMID_OP_EVENT_WAITS;
  static constexpr MeasurementTraits TRAITS{ID, Applicability::OPERATIONS, MeasurementTraits::RECORDED};

  struct WaitInterval {
    Timestamp wait_start = INVALID_TIMESTAMP;
    Timestamp wait_ready = INVALID_TIMESTAMP;  ///< The event fired; invalid if the wait was cut short.
    Timestamp wait_end = INVALID_TIMESTAMP;    ///< The task resumed.
    EventId wait_event{};

    std::optional<Duration> duration() const { return elapsed(wait_start, wait_end); }
    bool operator==(const WaitInterval&) const = default;
  };

  std::vector<WaitInterval> intervals{};  ///< At most `limits::recorded_waits`.
  std::uint64_t unlisted_count = 0;       ///< The waits after those.
  Duration unlisted_time{};

  /// The times when another recorded operation ran inside this one, on its thread, in order. They have only a
  /// start and an end. A wait of the inner operation is among `intervals` too.
  std::vector<WaitInterval> nested{};
  Duration unlisted_nested_time{};  ///< Of those past `limits::recorded_waits`.

  /// The sum of all waits, listed or not.
  Duration blocked_time() const;
  bool operator==(const OperationEventWaits&) const = default;
};

struct OperationProcessorUsage {
  static constexpr ProfilingMeasurementID ID = PMID_OP_PROC_USAGE;
  static constexpr MeasurementTraits TRAITS{ID, Applicability::TASKS, MeasurementTraits::RECORDED};

  ProcessorId proc{};  ///< For a task sent to a group, the member that took it.

  bool operator==(const OperationProcessorUsage&) const = default;
};

struct OperationSubgraphInfo {
  static constexpr ProfilingMeasurementID ID = PMID_OP_SUBGRAPH_INFO;
  static constexpr MeasurementTraits TRAITS{ID, Applicability::SUBGRAPH_STEPS, MeasurementTraits::ON_REQUEST};

  std::vector<EventId> subgraph_finish_events{};  ///< Of the enclosing instantiations, innermost first.

  bool operator==(const OperationSubgraphInfo&) const = default;
};

struct OperationFinishEvent {
  static constexpr ProfilingMeasurementID ID = PMID_OP_FINISH_EVENT;
  static constexpr MeasurementTraits TRAITS{ID, Applicability::OPERATIONS, MeasurementTraits::RECORDED};

  EventId finish_event{};  ///< The event that the launch returned.

  bool operator==(const OperationFinishEvent&) const = default;
};

/// What the operation or instance is, and its place in the graph. Operations are named by their finish
/// events.
struct OperationIdentity {
  static constexpr ProfilingMeasurementID ID = PMID_OP_IDENTITY;
  static constexpr MeasurementTraits TRAITS{ID, Applicability::OPERATIONS, MeasurementTraits::RECORDED};

  std::string name{};
  OperationKind kind = OperationKind::TASK;
  EventId creator{};       ///< The task or instantiation that launched it, if one did.
  EventId precondition{};  ///< As given at the launch; in a subgraph, the last of the steps that it follows.
  /// The operation whose completion made it ready, or the task that triggered the user event that did.
  /// For an early start on a GPU, the operation that it was queued behind.
  /// None if it never had to wait, never became ready, was released from outside any task, or is an instance.
  EventId enabler{};

  bool operator==(const OperationIdentity&) const = default;
};

/// What the task itself used, leaving out whatever ran while it was suspended.
struct OperationCpuUsage {
  static constexpr ProfilingMeasurementID ID = PMID_OP_CPU_USAGE;
  static constexpr MeasurementTraits TRAITS{ID, Applicability::TASKS, MeasurementTraits::ON_REQUEST};

  Duration cpu_time{};  ///< In user and kernel mode together.
  std::uint64_t minor_faults = 0;
  std::uint64_t major_faults = 0;

  bool operator==(const OperationCpuUsage&) const = default;
};

/// The part of the task's running time in which its thread had no CPU. To keep short tasks cheap it is
/// sampled at most every 50 µs, so a shorter task may lack it, or be charged with a stretch of the task
/// before.
struct OperationOffCpu {
  static constexpr ProfilingMeasurementID ID = PMID_OP_OFF_CPU;
  static constexpr MeasurementTraits TRAITS{ID, Applicability::TASKS, MeasurementTraits::RECORDED};

  Duration asleep{};     ///< In the kernel, as for a lock, a sleep or I/O. Waits on events do not count.
  Duration preempted{};  ///< It could have run, but other threads had the cores.
  /// It waited for locks that its host knows of, such as OpenMP's. This is exact, and includes spinning.
  /// Where the thread slept for them, it overlaps `asleep`.
  Duration for_locks{};

  bool operator==(const OperationOffCpu&) const = default;
};

/// The sums of what the task passed to `this_task::add_number`, in order of first use.
struct OperationNamedNumbers {
  static constexpr ProfilingMeasurementID ID = PMID_OP_NAMED_NUMBERS;
  static constexpr MeasurementTraits TRAITS{ID, Applicability::TASKS, MeasurementTraits::RECORDED};

  struct Number {
    std::string name{};
    double value = 0;

    bool operator==(const Number&) const = default;
  };

  std::vector<Number> numbers{};

  std::optional<double> find(std::string_view name) const;
  bool operator==(const OperationNamedNumbers&) const = default;
};

/// How a barrier's phase filled up, and who came last.
struct OperationBarrierArrivals {
  static constexpr ProfilingMeasurementID ID = PMID_OP_BARRIER_ARRIVALS;
  static constexpr MeasurementTraits TRAITS{ID, Applicability::BARRIER_PHASES, MeasurementTraits::RECORDED};

  struct Arrival {
    EventId task{};          ///< The finish event of the task that called `arrive`, if a task did.
    ProcessorId proc{};      ///< Where that call was made; none on an outside thread.
    EventId precondition{};  ///< What the arrival was to wait for, if anything.
    Timestamp time = INVALID_TIMESTAMP;  ///< It was counted.

    bool operator==(const Arrival&) const = default;
  };

  std::uint64_t phase = 0;  ///< From 0.
  std::uint64_t expected = 0;
  std::uint64_t arrived = 0;  ///< Fewer than expected only if the phase was cancelled.
  Arrival last{};
  Timestamp previous_time = INVALID_TIMESTAMP;  ///< Of the arrival before the last, if there was one.

  /// How long the last arrival alone held the others up.
  std::optional<Duration> lateness() const { return elapsed(previous_time, last.time); }
  bool operator==(const OperationBarrierArrivals&) const = default;
};

std::ostream& operator<<(std::ostream& out, const OperationStatus& measurement);
std::ostream& operator<<(std::ostream& out, const OperationAbnormalStatus& measurement);
std::ostream& operator<<(std::ostream& out, const OperationBacktrace& measurement);
std::ostream& operator<<(std::ostream& out, const OperationTimeline& measurement);
std::ostream& operator<<(std::ostream& out, const OperationEventWaits& measurement);
std::ostream& operator<<(std::ostream& out, const OperationProcessorUsage& measurement);
std::ostream& operator<<(std::ostream& out, const OperationSubgraphInfo& measurement);
std::ostream& operator<<(std::ostream& out, const OperationFinishEvent& measurement);
std::ostream& operator<<(std::ostream& out, const OperationIdentity& measurement);
std::ostream& operator<<(std::ostream& out, const OperationCpuUsage& measurement);
std::ostream& operator<<(std::ostream& out, const OperationOffCpu& measurement);
std::ostream& operator<<(std::ostream& out, const OperationNamedNumbers& measurement);
std::ostream& operator<<(std::ostream& out, const OperationBarrierArrivals& measurement);

}  // namespace ProfilingMeasurements
}  // namespace debrief

#pragma GCC visibility pop

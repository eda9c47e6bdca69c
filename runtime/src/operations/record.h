// What operations of every kind report.
#pragma once

#include <debrief/profiling/detail/applicability.h>

namespace debrief::detail {

class Node;
class Propagation;
struct Launch;

/// How far an operation got, for explaining what its responses lack.
enum class Outcome { NEVER_STARTED, SUCCEEDED, THREW, FAILED_OTHERWISE };

struct Ending {
  Outcome outcome = Outcome::SUCCEEDED;
  ProfilingMeasurements::OperationStatus status{};
  Timestamp start_time = INVALID_TIMESTAMP;
  Timestamp end_time = INVALID_TIMESTAMP;
  Timestamp complete_time = INVALID_TIMESTAMP;
  std::optional<std::size_t> argument_bytes{};  ///< For the meter.
};

/// An operation's requests, and what is known of it before it starts.
struct OperationRecord {
  /// Takes the launch's requests.
  explicit OperationRecord(const Launch& launch);
  /// For an operation that nobody launched.
  explicit OperationRecord(std::string_view its_name) : name(its_name) {}

  /// The time, or no time if nobody asked for the timeline.
  Timestamp stamp() const { return timed ? Clock::now() : INVALID_TIMESTAMP; }
  /// For when `propagation` brings the news that the precondition has triggered.
  void become_ready(const Propagation& propagation);
  ProfilingMeasurements::OperationStatus poisoned_precondition() const;
  /// Adds the measurements that every operation has, without sending.
  void add_measurements(EventId event, OperationKind kind, const Ending& ending, bool was_ready,
                        const Node& node, ProfilingMeasurementCollection& collection) const;

  const EventId creator{};
  const EventId precondition{};
  EventId enabler;
  Timestamp create_time = INVALID_TIMESTAMP;
  Timestamp ready_time = INVALID_TIMESTAMP;
  const ByteArray name;
  ProfilingRequestSet requests;
  const bool is_step = false;      ///< If so, the creator is its instantiation, which outlives it.
  const bool joins_steps = false;  ///< If so, the precondition is only the last of several.
  const bool is_guest = false;     ///< Whether another node launched it.
  bool timed = false;
};

}  // namespace debrief::detail

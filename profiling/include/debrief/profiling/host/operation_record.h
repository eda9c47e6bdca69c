/// @file
/// What every host keeps of an operation, and the measurements and explanations that follow from it.
#pragma once

#include <debrief/profiling/collection.h>
#include <debrief/profiling/host/label.h>

#pragma GCC visibility push(default)

namespace debrief::hosting {

/// How far an operation got. It explains what the operation's responses lack.
enum class Outcome { NEVER_STARTED, SUCCEEDED, THREW, FAILED_OTHERWISE };

/// What is known of an operation only when it ends. The times are those of `OperationTimeline`.
struct Ending {
  Outcome outcome = Outcome::SUCCEEDED;
  ProfilingMeasurements::OperationStatus status{};
  Timestamp start_time = INVALID_TIMESTAMP;
  Timestamp end_time = INVALID_TIMESTAMP;
  Timestamp complete_time = INVALID_TIMESTAMP;
  std::optional<std::size_t> argument_bytes{};  ///< For a host that runs a meter.
};

/// An operation's requests, and what is known of it before it starts. It is a plain value for a host to embed
/// in its own operations: a short name and one request need no allocation, and it holds nothing that such a
/// host stores anyway, such as the id. Not thread-safe.
struct OperationRecord {
  /// What the host supplies at the end.
  struct Facts {
    EventId id{};  ///< With none, the operation has no `OperationFinishEvent`.
    OperationKind kind = OperationKind::TASK;
    ProcessorId placement{};
    bool was_ready = true;  ///< If false, `ready_time` and `enabler` are not read.
    int priority = 0;
  };

  OperationRecord() = default;
  /// Throws `std::bad_alloc`.
  explicit OperationRecord(std::string_view its_name, EventId its_creator = {}, EventId its_precondition = {})
      : creator(its_creator), precondition(its_precondition), name(its_name) {}

  /// Adds a copy of `request` to `requests`, and sets `is_timed` if it needs that. Throws `std::bad_alloc`.
  ProfilingRequest& add_request(const ProfilingRequest& request);
  /// Whether a request asks for what `label` holds. If not, a host need not set that.
  bool wants_label() const;
  /// The time, or no time if nobody asked for the timeline.
  Timestamp stamp() const { return is_timed ? Clock::now() : INVALID_TIMESTAMP; }
  /// Adds the measurements that every operation has, without sending.
  void add_measurements(const Facts& facts, const Ending& ending,
                        ProfilingMeasurementCollection& collection) const;

  // The first three are as in `OperationIdentity`.
  EventId creator{};
  EventId precondition{};
  EventId enabler{};
  Timestamp create_time = INVALID_TIMESTAMP;
  Timestamp ready_time = INVALID_TIMESTAMP;
  ByteArray name;
  OperationLabel label;
  ProfilingRequestSet requests;
  bool is_timed = false;  ///< Last, so that a derived struct can put small fields in the padding after it.
};

/// Whether an operation with this request must read the clock.
inline bool needs_timeline(const ProfilingRequest& request) {
  return request.wants_measurement<ProfilingMeasurements::OperationTimeline>() || request.slower_than() ||
         request.wants_measurement<ProfilingMeasurements::OperationOffCpu>();
}

inline bool OperationRecord::wants_label() const {
  // NOLINTNEXTLINE(readability-use-anyofallof): every client would have to compile <algorithm>.
  for (const ProfilingRequest& request : requests) {
    if (request.wants_measurement(PMID_OP_LAUNCH) || request.wants_measurement(PMID_OP_TAGS)) return true;
  }
  return false;
}

inline ProfilingRequest& OperationRecord::add_request(const ProfilingRequest& request) {
  is_timed |= needs_timeline(request);
  return requests.add_request(request);
}

/// Why an operation lacks a measurement that is not of its kind or its outcome.
Explanation explain_inapplicable(ProfilingMeasurementID id);
/// Why a task that got as far as `outcome` lacks a measurement.
Explanation explain_task_absence(ProfilingMeasurementID id, Outcome outcome);

}  // namespace debrief::hosting

#pragma GCC visibility pop

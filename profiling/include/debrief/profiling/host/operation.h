/// @file
/// An operation from its creation to its end, for a host that leaves the bookkeeping to Debrief.
#pragma once

#include <debrief/profiling/host/body_probe.h>
#include <debrief/profiling/host/operation_record.h>
#include <debrief/profiling/host/running_note.h>
#include <debrief/profiling/host/threads.h>

#include <functional>

#pragma GCC visibility push(default)

namespace debrief::hosting {

class Host;

struct OperationOptions {
  EventId id{};       ///< If the host has ids of its own. With none, it is taken from the `Host`.
  EventId creator{};  ///< The operation whose body creates this one, if any.
  /// Where it may run: one lane, a group of lanes, or `ANY_LANE`. None if that is not known.
  ProcessorId placement = ANY_LANE;
  int priority = 0;              ///< Among ready operations, the host runs higher ones first.
  std::optional<double> size{};  ///< These two become `OperationTags`.
  std::initializer_list<Tag> tags{};
  SourceLocation source = SourceLocation::current();
  /// For work that an unknown executor runs. Only a recorder learns its lane, and that its dependencies are
  /// unknown. They are always unknown to a recorder other than the host's, which gets no links.
  bool is_anonymous = false;
};

/// One operation of a host. Construction is its creation; then come any `depends_on`, `become_ready`, and
/// one of `run`, an `Execution`, `ran_on_device` or `cancel`. That last step settles its requests, on the
/// calling thread, and records it. A step out of this order throws `UsageError`.
///
/// It is not thread-safe: the host's own queues order the threads that use it. Without memory it drops its
/// requests, and throws nothing.
class ProfiledOperation final : private ResponseSink {
 public:
  /// As the time for `become_ready`: it has been ready since its creation.
  static constexpr Timestamp at_creation = INVALID_TIMESTAMP + 1;

  /// A name past `limits::data_bytes` is clipped.
  ProfiledOperation(Host& host, std::string_view name, const OperationOptions& options = {});
  /// With a copy of the program's `requests`. `sink` must outlive it; what that throws is written to stderr.
  ProfiledOperation(Host& host, std::string_view name, ResponseSink& sink,
                    const ProfilingRequestSet& requests, const OperationOptions& options = {});
  ProfiledOperation(const ProfiledOperation&) = delete;
  ProfiledOperation& operator=(const ProfiledOperation&) = delete;
  /// Cancels it, if it has not started.
  ~ProfiledOperation();

  EventId id() const { return id_; }
  /// Invalid unless it is recorded, or a request needs its times.
  Timestamp create_time() const { return record_.create_time; }
  /// Whether it has a request or is recorded. If not, a host may skip the other calls.
  bool is_observed() const { return !record_.requests.empty(); }
  /// Whether the host's recording will have it.
  bool is_recorded() const { return recorder_request_ != nullptr; }

  /// Says that it cannot start before `other` has ended. `UNKNOWN_EVENT` says that it also has dependencies
  /// which the host cannot name.
  void depends_on(EventId other);
  /// Says that its dependencies are met; `enabler` is the one that ended last. Without this call, it was
  /// ready at its creation if it has no dependency, and otherwise at its start. A host that finds out
  /// late gives the `time` at which they were met; the default is now.
  void become_ready(EventId enabler = {}, Timestamp time = INVALID_TIMESTAMP);

  /// Runs `body` as this operation, on the calling thread's lane. What it throws is reported and rethrown.
  template <class Body>
  decltype(auto) run(Body&& body);
  /// Ends it as work that a device did at the times given, which are on `Clock`. `queue` is a lane of the
  /// kind `GPU`. Throws `UsageError` if the times are invalid or out of order.
  void ran_on_device(ProcessorId queue, const ProfilingMeasurements::OperationTimelineGPU& times,
                     ProfilingMeasurements::OperationStatus status = {});
  /// Ends it without its having started.
  void cancel(std::string_view reason);

 private:
  friend class Execution;
  enum class Stage : std::uint8_t { WAITING, READY, STARTED };

  ProfiledOperation(Host& host, std::string_view name, ResponseSink* sink,
                    const ProfilingRequestSet& requests, const OperationOptions& options);
  void take_requests(std::string_view name, const ProfilingRequestSet& requests, bool is_recorded);
  void require_unstarted(std::string_view call) const;
  void leave_queue();
  void settle_cancelled(std::string_view reason);
  void settle(const Ending& ending, ProcessorId lane, ProfilingMeasurementCollection& collection);
  Explanation explain_absence(ProfilingMeasurementID id, Outcome outcome) const;
  /// Whether any recorder hears of it: the host's, or one of the program's own.
  bool has_recorder() const;

  void deliver(const ProfilingRequest& request, ByteSpan response) override;
  void suppress(const ProfilingRequest& request) override;
  void drop(const ProfilingRequest& request) override;

  Host& host_;
  ResponseSink* const sink_;
  const ProfilingRequest* recorder_request_ = nullptr;  // The last of the requests, if it is recorded.
  EventId id_;
  const ProcessorId placement_;
  const int priority_;
  OperationRecord record_;
  Stage stage_ = Stage::WAITING;
  const bool is_anonymous_;
  bool has_merged_precondition_ = false;
};

/// An operation while it runs, for a host that cannot wrap the body in `ProfiledOperation::run`, or that
/// suspends it. Construction starts the operation on the calling thread, which makes all the other calls too.
///
/// An operation that starts while another runs on the thread is nested in it: it must end first, and the
/// outer one is not charged for it.
class Execution {
 public:
  /// With no `lane`, it runs on `Host::lane_of_this_thread`. `operation` must outlive it.
  explicit Execution(ProfiledOperation& operation, ProcessorId lane = {});
  Execution(const Execution&) = delete;
  Execution& operator=(const Execution&) = delete;
  /// Ends the operation, unless it has ended: successfully if it is running, and as cancelled if suspended.
  ~Execution();

  /// Says that the thread leaves this operation, and any that it is nested in, to do other work. `awaited` is
  /// what it waits for, if the host knows. Throws `UsageError` unless it is the one that the thread is
  /// running.
  void suspend(EventId awaited = {});
  /// Goes on with it, on the same thread. `ready_time` is when it could have gone on; the default is now.
  /// `awaited` is for a host that knows only now what it waited for. Throws `UsageError` if it is not
  /// suspended, or the thread is running another operation.
  void resume(Timestamp ready_time = INVALID_TIMESTAMP, EventId awaited = {});

  /// For a host that needs the time of the end before the sinks are called. It stops measuring, and returns
  /// that time, which is invalid if no request needs it. Call `end` or `end_with_exception` next. Throws as
  /// `end` does.
  Timestamp stop();
  /// Ends the operation and settles its requests. Release the operations that depend on it only afterwards.
  /// Throws `UsageError` unless it is the one that the thread is running.
  void end(ProfilingMeasurements::OperationStatus status = {});
  /// For use in a catch block: ends it as having thrown that exception.
  void end_with_exception();

  /// For adding measurements that only the host can take.
  ProfilingMeasurementCollection& collection() { return collection_; }

 private:
  enum class Stage : std::uint8_t { RUNNING, STOPPED, ENDED };

  struct Suspension {
    explicit Suspension(EventId awaited) : interval{.wait_event = awaited} {}

    SuspendedRegions regions;
    std::optional<SuspendedCounters> counters;
    ProfilingMeasurements::OperationEventWaits::WaitInterval interval;
  };

  void require_running(std::string_view call) const;
  /// With no `ready_time`, the wait was cut short.
  void end_suspension(Timestamp ready_time);
  /// Ends it while it is suspended.
  void abandon();
  void stop_measuring();
  void settle(Outcome outcome, ProfilingMeasurements::OperationStatus status);

  ProfiledOperation& operation_;
  ProcessorId lane_;
  ProfilingMeasurementCollection collection_;
  BodyProbe probe_;
  Timestamp start_time_ = INVALID_TIMESTAMP;
  Timestamp stop_time_ = INVALID_TIMESTAMP;
  std::optional<Suspension> suspension_;
  std::optional<RunningNote> note_;
  Stage stage_ = Stage::RUNNING;
};

template <class Body>
decltype(auto) ProfiledOperation::run(Body&& body) {
  Execution execution(*this);
  try {
    return std::invoke(std::forward<Body>(body));
  } catch (...) {
    execution.end_with_exception();
    throw;
  }
}

}  // namespace debrief::hosting

#pragma GCC visibility pop

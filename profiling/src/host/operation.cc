#include <debrief/profiling/host/host.h>
#include <debrief/profiling/host/operation.h>
#include <fmt/format.h>

#include <algorithm>

#include "host/sink_errors.h"

namespace debrief::hosting {

using namespace ProfilingMeasurements;

namespace {

/// The text that `make()` gives, or none if there is no memory for it.
template <class Make>
ByteArray details_from(Make make) {
  ByteArray details;
  if_memory_allows([&] { details = ByteArray(make()); });
  return details;
}

[[noreturn, gnu::cold]] void refuse_call(std::string_view call, std::string_view cause) {
  throw UsageError(fmt::format("cannot {} an operation that {}", call, cause));
}

}  // namespace

ProfiledOperation::ProfiledOperation(Host& host, std::string_view name, const OperationOptions& options)
    : ProfiledOperation(host, name, nullptr, {}, options) {}

ProfiledOperation::ProfiledOperation(Host& host, std::string_view name, ResponseSink& sink,
                                     const ProfilingRequestSet& requests, const OperationOptions& options)
    : ProfiledOperation(host, name, &sink, requests, options) {}

ProfiledOperation::ProfiledOperation(Host& host, std::string_view name, ResponseSink* sink,
                                     const ProfilingRequestSet& requests, const OperationOptions& options)
    : host_(host),
      sink_(sink),
      id_(options.id),
      placement_(options.placement),
      priority_(options.priority),
      is_anonymous_(options.is_anonymous) {
  const bool is_selected = host.is_recording() && host.selects(name);
  if (host.is_recording() && !requests.empty()) host.count(&Ledger::requested, requests.request_count());

  if (!if_memory_allows([&] { take_requests(name, requests, is_selected); })) {
    record_.requests.clear();
    for (const ProfilingRequest& request : requests) {
      host.count(&Ledger::dropped);
      call_sink(name, [&] { sink->drop(request); });
    }
  }
  if (!id_.exists()) id_ = host.new_id();
  if (record_.wants_label()) record_.label = OperationLabel(options.source, options.size, options.tags);
  record_.creator = options.creator;
  record_.create_time = record_.stamp();
}

void ProfiledOperation::take_requests(std::string_view name, const ProfilingRequestSet& requests,
                                      bool is_recorded) {
  record_.name =
      name.size() <= limits::data_bytes ? ByteArray(name) : ByteArray(clip_name(name, limits::data_bytes));
  record_.requests = requests;
  record_.is_timed = std::ranges::any_of(requests, needs_timeline);
  // A full set leaves no room for the recorder, whose recording then counts the operation as unfinished.
  if (is_recorded && requests.request_count() < limits::requests_per_set)
    recorder_request_ = &record_.add_request(host_.recorder_request());
}

bool ProfiledOperation::has_recorder() const {
  return std::ranges::any_of(record_.requests, &ProfilingRequest::is_for_recorder);
}

ProfiledOperation::~ProfiledOperation() {
  if (stage_ != Stage::STARTED) settle_cancelled("it was destroyed without having run");
}

void ProfiledOperation::depends_on(EventId other) {
  if (stage_ != Stage::WAITING) refuse_call("add a dependency to", "is ready or has started");
  if (!other.exists()) return;
  if (other == id_) refuse_call("add a dependency to", "would then wait for itself");
  if (!record_.precondition.exists()) {
    record_.precondition = other;
    return;
  }
  const auto wants_identity = [](const ProfilingRequest& each) {
    return each.wants_measurement<OperationIdentity>();
  };
  if (std::ranges::none_of(record_.requests, wants_identity)) return;  // Nobody would see a merged id.
  const auto add_input = [this](EventId input) {
    if (is_recorded()) host_.link({.kind = EventLink::MERGE, .event = record_.precondition, .after = input});
  };
  if (!std::exchange(has_merged_precondition_, true))
    add_input(std::exchange(record_.precondition, host_.new_id()));
  add_input(other);
}

void ProfiledOperation::become_ready(EventId enabler, Timestamp time) {
  if (stage_ != Stage::WAITING) refuse_call("make ready", "is ready or has started");
  stage_ = Stage::READY;
  record_.enabler = enabler;
  record_.ready_time =
      time != INVALID_TIMESTAMP && record_.is_timed ? std::max(time, record_.create_time) : record_.stamp();
}

void ProfiledOperation::require_unstarted(std::string_view call) const {
  if (stage_ == Stage::STARTED) refuse_call(call, "has started or ended");
}

void ProfiledOperation::leave_queue() {
  if (stage_ == Stage::WAITING && !record_.precondition.exists()) record_.ready_time = record_.create_time;
  stage_ = Stage::STARTED;
}

void ProfiledOperation::ran_on_device(ProcessorId queue, const OperationTimelineGPU& times,
                                      OperationStatus status) {
  require_unstarted("start");
  if (queue.kind() != ProcessorKind::GPU) throw UsageError("device work needs a lane of the kind GPU");
  if (times.run_time().value_or(Duration(-1)) < Duration())
    throw UsageError("device work needs a start and an end, in that order");
  leave_queue();
  // A device's clock is mapped with some error, which must not put the timeline out of order.
  const Timestamp start = std::max(times.start_time, record_.create_time);
  const Timestamp end = std::max(times.end_time, start);
  if (record_.ready_time == INVALID_TIMESTAMP || record_.ready_time > start) record_.ready_time = start;
  ProfilingMeasurementCollection collection(*this);
  collection.import_requests(record_.requests);
  collection.add_measurement(times, false);
  collection.add_measurement(OperationEventWaits(), false);
  const Outcome outcome = status.succeeded() ? Outcome::SUCCEEDED : Outcome::FAILED_OTHERWISE;
  settle({outcome, std::move(status), start, end, end}, queue, collection);
}

void ProfiledOperation::cancel(std::string_view reason) {
  require_unstarted("cancel");
  settle_cancelled(reason.substr(0, limits::data_bytes));
}

void ProfiledOperation::settle_cancelled(std::string_view reason) {
  leave_queue();
  ProfilingMeasurementCollection collection(*this);
  collection.import_requests(record_.requests);
  collection.add_measurement(OperationEventWaits(), false);
  const Timestamp now = record_.stamp();
  settle({.outcome = Outcome::NEVER_STARTED,
          .status = {OperationStatus::CANCELLED, Faults::ERROR_CANCELLED,
                     details_from([reason] { return reason; })},
          .end_time = now,
          .complete_time = now},
         {}, collection);
}

void ProfiledOperation::settle(const Ending& ending, ProcessorId lane,
                               ProfilingMeasurementCollection& collection) {
  const auto explain = [this, outcome = ending.outcome](ProfilingMeasurementID id) {
    return explain_absence(id, outcome);
  };
  const bool hides_precondition = is_anonymous_ && record_.precondition == UNKNOWN_EVENT;
  if (hides_precondition) record_.precondition = {};
  record_.add_measurements({.id = id_, .placement = placement_, .priority = priority_}, ending, collection);
  if (is_anonymous_) {
    if (!has_recorder()) return collection.send_responses(explain);
    collection.send_responses_except(
        [](const ProfilingRequest& request) { return request.is_for_recorder(); }, explain);
    const auto recorders = std::ranges::count_if(record_.requests, &ProfilingRequest::is_for_recorder);
    if (hides_precondition || recorders > (is_recorded() ? 1 : 0)) {
      collection.make_measurement([this] {
        return OperationIdentity{.name = std::string(record_.name.text()),
                                 .creator = record_.creator,
                                 .precondition = UNKNOWN_EVENT};
      });
    }
  }
  if (lane.exists()) collection.add_measurement(OperationProcessorUsage{lane}, false);
  collection.send_responses(explain);
}

Explanation ProfiledOperation::explain_absence(ProfilingMeasurementID id, Outcome outcome) const {
  if (is_anonymous_ && (id == PMID_OP_PROC_USAGE || id == PMID_OP_BACKTRACE))
    return {AbsenceReason::NOT_APPLICABLE,
            "only a scheduler's own operations have it, and not a wrapped callable"};
  if (id == PMID_OP_BACKTRACE && outcome == Outcome::THREW)
    return {AbsenceReason::UNSUPPORTED, "the operation's host takes no backtraces"};
  return explain_task_absence(id, outcome);
}

void ProfiledOperation::deliver(const ProfilingRequest& request, ByteSpan response) {
  if (&request == recorder_request_) return host_.record(response);
  host_.count(&Ledger::delivered);
  call_sink(record_.name.text(), [&] { sink_->deliver(request, response); });
}

void ProfiledOperation::suppress(const ProfilingRequest& request) {
  if (&request == recorder_request_) return;
  host_.count(&Ledger::suppressed);
  call_sink(record_.name.text(), [&] { sink_->suppress(request); });
}

void ProfiledOperation::drop(const ProfilingRequest& request) {
  if (&request == recorder_request_) return;
  host_.count(&Ledger::dropped);
  call_sink(record_.name.text(), [&] { sink_->drop(request); });
}

// An anonymous operation is no root of call paths: its regions go on from those that are open around it.
Execution::Execution(ProfiledOperation& operation, ProcessorId lane)
    : operation_(operation),
      lane_(lane),
      collection_(operation),
      probe_(collection_, operation.is_anonymous_ ? std::string_view() : operation.record_.name.text()) {
  operation.require_unstarted("start");
  operation.leave_queue();
  OperationRecord& record = operation.record_;
  collection_.import_requests(record.requests);
  const bool needs_lane = operation.has_recorder() ||
                          (!operation.is_anonymous_ && collection_.wants_measurement(PMID_OP_PROC_USAGE));
  if (needs_lane && !lane_.exists()) lane_ = operation.host_.lane_of_this_thread();
  probe_.prepare();
  start_time_ = record.stamp();
  if (record.ready_time == INVALID_TIMESTAMP || record.ready_time > start_time_)
    record.ready_time = start_time_;
  if (operation.is_recorded()) {
    note_.emplace().begin(operation.host_,
                          {record.name.text(), operation.id_, &record, 0, lane_, operation.placement_,
                           operation.priority_, start_time_, OperationKind::TASK});
  }
  probe_.enter(start_time_);
}

Execution::~Execution() {
  if (stage_ == Stage::ENDED) return;
  if (suspension_) {
    abandon();
    return;
  }
  if (stage_ == Stage::RUNNING) stop_measuring();
  settle(Outcome::SUCCEEDED, {});
}

// Its regions and counters can be ended only on the thread, so whatever runs there steps aside for a moment.
void Execution::abandon() {
  BodyProbe* const running = BodyProbe::current();
  const SuspendedRegions other_regions;
  if (running != nullptr) running->suspend();
  {
    const SuspendedCounters other_counters;
    end_suspension(INVALID_TIMESTAMP);
    stop_measuring();
    settle(Outcome::FAILED_OTHERWISE, {OperationStatus::TERMINATED_EARLY, Faults::ERROR_CANCELLED,
                                       details_from([] { return "it was destroyed while suspended"; })});
    if (BodyProbe* outer = BodyProbe::current()) outer->suspend();
  }
  if (running != nullptr) running->resume();
}

void Execution::require_running(std::string_view call) const {
  if (stage_ != Stage::RUNNING || BodyProbe::current() != &probe_)
    refuse_call(call, "the calling thread is not running");
}

void Execution::suspend(EventId awaited) {
  require_running("suspend");
  Suspension& suspension = suspension_.emplace(awaited);
  if (probe_.wants_waits()) suspension.interval.wait_start = Clock::now();
  probe_.suspend();
  suspension.counters.emplace();
  if (note_) note_->set_blocked(true);
}

void Execution::resume(Timestamp ready_time, EventId awaited) {
  if (!suspension_) refuse_call("resume", "is not suspended");
  if (BodyProbe::current() != nullptr) throw UsageError("cannot resume an operation inside another");
  if (awaited.exists()) suspension_->interval.wait_event = awaited;
  end_suspension(ready_time != INVALID_TIMESTAMP ? ready_time : std::numeric_limits<Timestamp>::max());
}

void Execution::end_suspension(Timestamp ready_time) {
  if (!suspension_) return;
  BodyProbe::WaitInterval wait = suspension_->interval;
  if (note_) note_->set_blocked(false);
  suspension_->counters.reset();
  probe_.resume();
  if (wait.wait_start != INVALID_TIMESTAMP) {
    wait.wait_end = Clock::now();
    if (ready_time != INVALID_TIMESTAMP)
      wait.wait_ready = std::clamp(ready_time, wait.wait_start, wait.wait_end);
    probe_.add_wait(wait);
  }
  if (operation_.is_recorded() && wait.wait_event.exists()) {
    operation_.host_.link({.kind = EventLink::WAIT,
                           .after = ready_time != INVALID_TIMESTAMP ? wait.wait_event : EventId(),
                           .task = operation_.id_,
                           .time = wait.wait_end,
                           .since = wait.wait_start});
  }
  suspension_.reset();
}

void Execution::end(OperationStatus status) {
  if (stage_ != Stage::STOPPED) stop();
  const Outcome outcome = status.succeeded() ? Outcome::SUCCEEDED : Outcome::FAILED_OTHERWISE;
  settle(outcome, std::move(status));
}

void Execution::end_with_exception() {
  if (stage_ != Stage::STOPPED) stop();
  settle(Outcome::THREW, {OperationStatus::TERMINATED_EARLY, Faults::ERROR_UNCAUGHT_EXCEPTION,
                          details_from(describe_current_exception)});
}

Timestamp Execution::stop() {
  require_running("end");
  stop_measuring();
  return stop_time_;
}

void Execution::stop_measuring() {
  probe_.stop();
  stop_time_ = operation_.record_.stamp();
  probe_.note_end(stop_time_);
  probe_.finish();
  note_.reset();
  stage_ = Stage::STOPPED;
}

void Execution::settle(Outcome outcome, OperationStatus status) {
  stage_ = Stage::ENDED;
  if (operation_.has_recorder()) probe_.report_as_nested(start_time_, stop_time_);
  const Timestamp end_time =
      status.result == OperationStatus::TERMINATED_EARLY ? INVALID_TIMESTAMP : stop_time_;
  operation_.settle({outcome, std::move(status), start_time_, end_time, stop_time_}, lane_, collection_);
  probe_.resume_outer();  // Last, so that an enclosing body is not charged for the sink.
}

}  // namespace debrief::hosting

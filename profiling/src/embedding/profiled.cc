#include <debrief/profiling/detail/applicability.h>
#include <debrief/profiling/detail/text.h>
#include <debrief/profiling/profiled.h>

#include <algorithm>
#include <atomic>

#include "embedding/recycling_allocator.h"

namespace debrief::detail {

using namespace ProfilingMeasurements;

namespace {

Explanation explain_absence(ProfilingMeasurementID id, bool has_run) {
  using enum AbsenceReason;
  if (id == PMID_OP_PROC_USAGE || id == PMID_OP_FINISH_EVENT || id == PMID_OP_BACKTRACE) {
    return {NOT_APPLICABLE, "only the runtime's own operations have it, and not a wrapped callable"};
  }
  if (!is_only_for_tasks(id)) return explain_inapplicable(id);
  return has_run ? BodyProbe::not_recorded : Explanation{NOT_REACHED, "the callable never ran"};
}

/// The text that `make()` gives, or none if there is no memory for it.
template <class Make>
ByteArray details_from(Make make) {
  ByteArray details;
  if_memory_allows([&] { details = ByteArray(make()); });
  return details;
}

/// Keeps what `call` to the sink of `name` throws away from the callable and its executor.
template <class Call>
void call_sink(std::string_view name, Call&& call) {
  try {
    call();
  } catch (...) {
    if_memory_allows([&] {
      warn("the sink of " + in_quotes(name) + " threw " + in_quotes(describe_current_exception()));
    });
  }
}

}  // namespace

class Ticket final : public ResponseSink {
 public:
  /// If it throws, `sink` is untouched.
  Ticket(SinkRef&& sink, std::string_view name, ProfilingRequestSet requests)
      : name_(name.size() <= limits::data_bytes ? ByteArray(name)
                                                : ByteArray(clip_name(name, limits::data_bytes))),
        requests_(std::move(requests)),
        sink_(std::move(sink)) {
    if (std::ranges::any_of(requests_, needs_timeline)) create_time_ = Clock::now();
  }
  Ticket(const Ticket&) = delete;
  Ticket& operator=(const Ticket&) = delete;

  ~Ticket() {
    if (is_claimed_.load(std::memory_order_relaxed)) return;
    ProfilingMeasurementCollection collection(*this);
    collection.import_requests(requests_);
    collection.add_measurement(OperationEventWaits(), false);
    settle({OperationStatus::CANCELLED, Faults::ERROR_CANCELLED,
            details_from([] { return "it was destroyed without having run"; })},
           INVALID_TIMESTAMP, stamp(), collection);
  }

  bool claim() { return !is_claimed_.exchange(true, std::memory_order_relaxed); }
  const ProfilingRequestSet& requests() const { return requests_; }
  /// The time, or no time if nobody asked for the timeline.
  Timestamp stamp() const { return create_time_ != INVALID_TIMESTAMP ? Clock::now() : INVALID_TIMESTAMP; }

  void settle(const OperationStatus& status, Timestamp start, Timestamp stop,
              ProfilingMeasurementCollection& collection) const {
    const Timestamp end = status.result == OperationStatus::TERMINATED_EARLY ? INVALID_TIMESTAMP : stop;
    collection.add_measurement(status, false);
    if (!status.succeeded()) collection.make_measurement([&] { return OperationAbnormalStatus{status}; });
    collection.add_measurement(OperationTimeline{create_time_, create_time_, start, end, stop}, false);
    collection.make_measurement([&] { return OperationIdentity{std::string(name_.text())}; });
    collection.send_responses([&](ProfilingMeasurementID id) {
      return explain_absence(id, status.result != OperationStatus::CANCELLED);
    });
  }

  void deliver(const ProfilingRequest& request, ByteSpan response) override {
    call_sink(name_.text(), [&] { sink_.get().deliver(request, response); });
  }
  void suppress(const ProfilingRequest& request) override {
    call_sink(name_.text(), [&] { sink_.get().suppress(request); });
  }
  void drop(const ProfilingRequest& request) override {
    call_sink(name_.text(), [&] { sink_.get().drop(request); });
  }

 private:
  const ByteArray name_;
  const ProfilingRequestSet requests_;
  const SinkRef sink_;
  Timestamp create_time_ = INVALID_TIMESTAMP;
  std::atomic<bool> is_claimed_{false};
};

std::shared_ptr<Ticket> issue_ticket(SinkRef sink, std::string_view name,
                                     const ProfilingRequestSet& requests) {
  if (requests.empty()) return nullptr;
  ResponseSink& target = sink.get();
  std::shared_ptr<Ticket> ticket;
  if_memory_allows([&] {
    ticket = std::allocate_shared<Ticket>(RecyclingAllocator<Ticket>(), std::move(sink), name, requests);
  });
  if (ticket) return ticket;
  for (const ProfilingRequest& request : requests) call_sink(name, [&] { target.drop(request); });
  return nullptr;
}

bool claim(Ticket& ticket) { return ticket.claim(); }

MeasuredRun::MeasuredRun(std::shared_ptr<Ticket> ticket) : ticket_(std::move(ticket)), collection_(*ticket_) {
  collection_.import_requests(ticket_->requests());
  probe_.prepare();
  start_time_ = ticket_->stamp();
  probe_.enter();
}

MeasuredRun::~MeasuredRun() {
  if (!has_stopped_) ticket_->settle({}, start_time_, stop(), collection_);
  probe_.resume_outer();  // Last, so that an enclosing body is not charged for the sink.
}

void MeasuredRun::fail() {
  const Timestamp stop_time = stop();
  ticket_->settle({OperationStatus::TERMINATED_EARLY, Faults::ERROR_UNCAUGHT_EXCEPTION,
                   details_from(describe_current_exception)},
                  start_time_, stop_time, collection_);
}

Timestamp MeasuredRun::stop() {
  probe_.stop();
  const Timestamp time = ticket_->stamp();
  probe_.finish();
  has_stopped_ = true;
  return time;
}

}  // namespace debrief::detail

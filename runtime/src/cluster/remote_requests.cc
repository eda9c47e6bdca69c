#include "cluster/remote_requests.h"

#include "cluster/flat_messages.h"
#include "cluster/remote_operation.h"
#include "delivery/routing_sink.h"
#include "events/propagation.h"

namespace debrief::detail {

namespace {

using namespace ProfilingMeasurements;

FlatReport::Outcome outcome_on_wire(Answer::Kind kind) {
  if (kind == Answer::RESPONSE) return FlatReport::RESPONSE;
  return kind == Answer::SUPPRESSED ? FlatReport::SUPPRESSED : FlatReport::DROPPED;
}

Answer::Kind answer_from_wire(FlatReport::Outcome outcome) {
  if (outcome == FlatReport::RESPONSE) return Answer::RESPONSE;
  return outcome == FlatReport::SUPPRESSED ? Answer::SUPPRESSED : Answer::DROPPED;
}

/// What a report says about the operation.
struct Progress {
  Timestamp time;
  EventState state = EventState::PENDING;
  std::string_view poison_origin{};
};

void send_report(Links& links, RemoteRequestsId requests, FlatReport::Outcome outcome, std::uint32_t position,
                 ByteSpan response, const Progress& progress = {Clock::now()}) {
  FlatWriter<FlatReport> writer;
  const FlatReport report{.header = {FlatHeader::REPORT, requests.number, progress.time},
                          .position = static_cast<std::uint16_t>(position),
                          .outcome = outcome,
                          .operation = static_cast<std::uint8_t>(progress.state),
                          .origin_bytes = writer.add(bytes_of(progress.poison_origin))};
  writer.queue(links, requests.launcher, report, response);
  links.transport().flush(requests.launcher);
}

/// Counts a request as lost, not suppressed, if the launcher can supply none of its measurements.
struct LossSink final : RoutingSink {
  using RoutingSink::RoutingSink;
  void suppress(const ProfilingRequest& request) override { settle(request, Answer::LOST); }
};

OperationStatus status_of_loss(std::string_view gone_reason) {
  return {OperationStatus::TERMINATED_EARLY, Faults::ERROR_NODE_LOST, ByteArray(gone_reason)};
}

/// Adds the measurements that the launcher can supply after the host has gone.
void add_loss(const RemoteRequests& sent, std::string_view gone_reason, const EventTable& events,
              ProfilingMeasurementCollection& collection) {
  if (sent.kind == OperationKind::INSTANCE) {
    const InstanceStatus status{InstanceStatus::MEMORY_LOST, Faults::ERROR_NODE_LOST, ByteArray(gone_reason)};
    collection.add_measurement(status, false);
    return collection.add_measurement(InstanceAbnormalStatus{status}, false);
  }
  const OperationStatus status = status_of_loss(gone_reason);
  if (sent.operation != nullptr) {
    const Ending ending{.status = status, .complete_time = Clock::now()};
    return sent.operation->record().add_measurements({sent.event, sent.kind}, ending, events, collection);
  }
  collection.add_measurement(status, false);
  collection.add_measurement(OperationAbnormalStatus{status}, false);
  collection.add_measurement(OperationFinishEvent{sent.event}, false);
}

void settle_as_lost(const RemoteRequests& sent, std::string_view gone_reason, Propagation& propagation) {
  RoutedRequests open;
  std::size_t position = 0;
  for (const ProfilingRequest& request : sent.set()) {
    if (!sent.is_settled[position++]) open.add(request, sent.route_of(request));
  }
  ThreadState& thread = ThreadState::of(propagation.thread());
  LossSink sink(thread, open.set, open.routes);
  ProfilingMeasurementCollection collection(sink);
  collection.import_requests(open.set);
  add_loss(sent, gone_reason, thread.events, collection);
  collection.send_responses([&](ProfilingMeasurementID /*id*/) {
    return Explanation{AbsenceReason::NOT_REACHED, gone_reason};
  });
  if (sent.operation == nullptr) return;
  thread.events.origins().note_ending(sent.event, sent.kind, sent.operation->name(),
                                      status_of_loss(gone_reason));
  sent.operation->finish(true, propagation);
}

}  // namespace

RemoteRequests::RemoteRequests(RoutedRequests requests, OperationKind its_kind, EventId its_event)
    : kind(its_kind),
      event(its_event),
      kept(std::make_shared<RoutedRequests>(std::move(requests))),
      open(kept->set.request_count()) {}

RemoteRequests::RemoteRequests(RemoteOperation& its_operation, OperationKind its_kind)
    : kind(its_kind), event(its_operation.event()), operation(&its_operation), open(set().request_count()) {}

const ProfilingRequestSet& RemoteRequests::set() const {
  return operation != nullptr ? operation->record().requests : kept->set;
}

Route RemoteRequests::route_of(const ProfilingRequest& request) const {
  return (operation != nullptr ? operation->record().routes : kept->routes).of(set(), request);
}

RemoteOperation* RemoteRequests::release_operation() {
  if (operation != nullptr && open != 0)
    kept = std::make_shared<RoutedRequests>(RoutedRequests{set(), operation->record().routes});
  return std::exchange(operation, nullptr);
}

std::uint32_t RemoteRequestTable::add(NodeId host, RemoteRequests&& sent, ThreadState& thread) {
  Account& account = accounts_[host];
  if (const MutexLock lock(account.mutex); !links_.is_gone(host)) {
    // The numbers wrap round, and a long-lived instance may still be using an old one.
    while (++account.last_number == 0 || account.sets.find(account.last_number) != nullptr) {
    }
    if (sent.open != 0 || sent.operation != nullptr)
      account.sets.emplace(account.last_number, std::move(sent));
    return account.last_number;
  }
  // Settle them on the service worker. This thread may hold a lock, or be firing a long chain of events.
  Propagation(thread, {})
      .continue_on_service_worker([sent = std::move(sent), &gone_reason = links_.peer(host).gone_reason](
                                      Propagation& later) { settle_as_lost(sent, gone_reason, later); });
  return 0;
}

void RemoteRequestTable::withdraw(NodeId host, std::uint32_t number, ThreadState& thread) {
  Account& account = accounts_[host];
  const MutexLock lock(account.mutex);
  const RemoteRequests* sent = account.sets.find(number);
  if (sent == nullptr) return;
  for (const ProfilingRequest& request : sent->set()) {
    const bool is_recorders = sent->route_of(request).kind() == Route::RECORDER;
    (is_recorders ? thread.tally.to_record : thread.tally.requested).take_back(1);
  }
  account.sets.erase(number);
}

RemoteRequests* RemoteRequestTable::find(NodeId host, std::uint32_t number) {
  Account& account = accounts_[host];
  const MutexLock lock(account.mutex);
  return account.sets.find(number);
}

void RemoteRequestTable::erase(NodeId host, std::uint32_t number) {
  Account& account = accounts_[host];
  const MutexLock lock(account.mutex);
  account.sets.erase(number);
}

void RemoteRequestTable::on_report(NodeId host, ByteSpan frame, ThreadState& thread) {
  FlatReader reader(frame);
  const auto report = reader.take<FlatReport>();
  const std::string_view poison_origin = text_of(reader.take(report.origin_bytes));
  const auto state = static_cast<EventState>(report.operation);
  if (report.outcome > FlatReport::DROPPED || state > EventState::POISONED)
    throw DecodeError("a report is of no known kind");
  RemoteRequests* sent = find(host, report.header.set_number);
  if (sent == nullptr) return;
  const EventId event = sent->event;
  if (report.outcome != FlatReport::NONE && !sent->is_settled.test(report.position)) {
    if (report.position >= sent->set().request_count()) throw DecodeError("a report names no request");
    const ProfilingRequest& request = *std::next(sent->set().begin(), report.position);

    Answer answer{.kind = answer_from_wire(report.outcome), .subject = event, .is_symbolized = true};
    std::optional<ProfilingResponse> checked;  // Validates the bytes, which come from another process.
    if (answer.kind == Answer::RESPONSE) answer.response = checked.emplace(reader.rest()).bytes();
    thread.delivery.router.settle(thread, sent->route_of(request), request, answer);
    sent->is_settled[report.position] = true;
    --sent->open;
  }
  RemoteOperation* ended = state != EventState::PENDING ? sent->release_operation() : nullptr;
  if (sent->open == 0 && sent->operation == nullptr) erase(host, report.header.set_number);
  if (ended == nullptr) return;
  if (state == EventState::POISONED) thread.events.origins().note(event, poison_origin);
  Propagation propagation(thread, event);
  ended->finish(state == EventState::POISONED, propagation);
  propagation.run();
}

void RemoteRequestTable::on_node_gone(NodeId host, Propagation& propagation) {
  Sets open;
  {
    Account& account = accounts_[host];
    const MutexLock lock(account.mutex);
    std::swap(open, account.sets);
  }
  open.for_each([&](std::uint64_t /*number*/, const RemoteRequests& sent) {
    settle_as_lost(sent, links_.peer(host).gone_reason, propagation);
  });
}

void report_answer(Links& links, Route route, const Answer& answer) {
  const RemoteRequestsId requests{route.launcher(), route.set_number()};
  if (answer.deferred == nullptr)
    return send_report(links, requests, outcome_on_wire(answer.kind), route.position(), answer.response);
  // The last answer is deferred, to share a message with the operation's end. This one takes the place of any
  // that was deferred before, which is sent now.
  const std::optional<DeferredAnswer> earlier = std::exchange(
      *answer.deferred, DeferredAnswer{route.position(), answer.kind, ByteArray(answer.response)});
  if (earlier)
    send_report(links, requests, outcome_on_wire(earlier->kind), earlier->position,
                earlier->response.bytes());
}

void report_end(Links& links, RemoteRequestsId requests, const Origin& origin, bool poisoned,
                const Propagation& propagation) {
  const std::string poison_origin =
      poisoned ? propagation.thread().events.origins().of(origin.finish) : std::string();
  const bool is_timed = propagation.cause() == origin.finish && propagation.cause_time != INVALID_TIMESTAMP;
  const Progress progress{is_timed ? propagation.cause_time : Clock::now(),
                          poisoned ? EventState::POISONED : EventState::TRIGGERED, poison_origin};
  if (const std::optional<DeferredAnswer>& answer = origin.final_answer) {
    send_report(links, requests, outcome_on_wire(answer->kind), answer->position, answer->response.bytes(),
                progress);
  } else {
    send_report(links, requests, FlatReport::NONE, 0, {}, progress);
  }
}

}  // namespace debrief::detail

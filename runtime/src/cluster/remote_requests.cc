#include "cluster/remote_requests.h"

#include "cluster/remote_operation.h"
#include "cluster/wire.h"
#include "delivery/routing_sink.h"
#include "events/propagation.h"

namespace debrief::detail {

namespace {

using namespace ProfilingMeasurements;

messages::Outcome outcome_on_wire(Answer::Kind kind) {
  if (kind == Answer::RESPONSE) return messages::Outcome::RESPONSE;
  return kind == Answer::SUPPRESSED ? messages::Outcome::SUPPRESSED : messages::Outcome::DROPPED;
}

Answer::Kind answer_from_wire(messages::Outcome outcome) {
  if (outcome == messages::Outcome::RESPONSE) return Answer::RESPONSE;
  return outcome == messages::Outcome::SUPPRESSED ? Answer::SUPPRESSED : Answer::DROPPED;
}

void send_report(Links& links, RemoteRequestsId requests, messages::Outcome outcome, std::uint32_t position,
                 ByteSpan response, EventState operation = EventState::PENDING,
                 std::string_view poison_origin = {}) {
  Outgoing message(requests.launcher, Effect::WORK);
  auto out = message->initReport();
  out.setSetNumber(requests.number);
  out.setOutcome(outcome);
  out.setPosition(position);
  out.setOperation(static_cast<std::uint8_t>(operation));
  if (!poison_origin.empty()) out.setOrigin(to_wire(poison_origin));
  message.send(links, response);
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
  for (const ProfilingRequest& request : sent.requests.set) {
    if (!sent.is_settled[position++]) open.add(request, sent.requests.route_of(request));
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

std::uint32_t RemoteRequestTable::add(NodeId host, RemoteRequests&& sent, ThreadState& thread) {
  Account& account = accounts_[host];
  if (const MutexLock lock(account.mutex); !links_.is_gone(host)) {
    // The numbers wrap round, and a long-lived instance may still be using an old one.
    while (++account.last_number == 0 || account.sets.contains(account.last_number)) {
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
  const auto entry = account.sets.extract(number);
  if (!entry) return;
  const RoutedRequests& requests = entry.mapped().requests;
  for (const ProfilingRequest& request : requests.set) {
    const bool is_recorders = requests.route_of(request).kind() == Route::RECORDER;
    (is_recorders ? thread.tally.to_record : thread.tally.requested).take_back(1);
  }
}

RemoteRequests* RemoteRequestTable::find(NodeId host, std::uint32_t number) {
  Account& account = accounts_[host];
  const MutexLock lock(account.mutex);
  const auto found = account.sets.find(number);
  return found != account.sets.end() ? &found->second : nullptr;
}

void RemoteRequestTable::erase(NodeId host, std::uint32_t number) {
  Sets::node_type freed_after_unlocking;
  Account& account = accounts_[host];
  const MutexLock lock(account.mutex);
  freed_after_unlocking = account.sets.extract(number);
}

void RemoteRequestTable::on_report(const Incoming& incoming, ThreadState& thread) {
  const auto report = incoming.message.getReport();
  RemoteRequests* sent = find(incoming.from, report.getSetNumber());
  if (sent == nullptr) return;
  const EventId event = sent->event;
  if (const std::uint32_t position = report.getPosition();
      report.getOutcome() != messages::Outcome::NONE && !sent->is_settled.test(position)) {
    if (position >= sent->requests.set.request_count()) throw DecodeError("a report names no request");
    const ProfilingRequest& request = *std::next(sent->requests.set.begin(), position);

    Answer answer{.kind = answer_from_wire(report.getOutcome()), .subject = event, .is_symbolized = true};
    std::optional<ProfilingResponse> checked;  // Validates the bytes, which come from another process.
    if (answer.kind == Answer::RESPONSE) answer.response = checked.emplace(incoming.tail).bytes();
    thread.delivery.router.settle(thread, sent->requests.route_of(request), request, answer);
    sent->is_settled[position] = true;
    --sent->open;
  }
  const auto state = static_cast<EventState>(report.getOperation());
  RemoteOperation* ended = state != EventState::PENDING ? std::exchange(sent->operation, nullptr) : nullptr;
  if (sent->open == 0 && sent->operation == nullptr) erase(incoming.from, report.getSetNumber());
  if (ended == nullptr) return;
  if (state == EventState::POISONED) thread.events.origins().note(event, text_from_wire(report.getOrigin()));
  Propagation propagation(thread, event);
  ended->finish(state == EventState::POISONED, propagation);
  propagation.run();
}

void RemoteRequestTable::on_node_gone(NodeId host, Propagation& propagation) {
  Sets open;
  {
    Account& account = accounts_[host];
    const MutexLock lock(account.mutex);
    open.swap(account.sets);
  }
  for (const auto& [number, sent] : open) settle_as_lost(sent, links_.peer(host).gone_reason, propagation);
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
                PoisonOrigins& origins) {
  const std::string poison_origin = poisoned ? origins.of(origin.finish) : std::string();
  const EventState state = poisoned ? EventState::POISONED : EventState::TRIGGERED;
  if (const std::optional<DeferredAnswer>& answer = origin.final_answer) {
    send_report(links, requests, outcome_on_wire(answer->kind), answer->position, answer->response.bytes(),
                state, poison_origin);
  } else {
    send_report(links, requests, messages::Outcome::NONE, 0, {}, state, poison_origin);
  }
}

}  // namespace debrief::detail

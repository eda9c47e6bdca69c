#include <fmt/format.h>

#include "cluster/envoy.h"
#include "cluster/remote.h"
#include "cluster/wire.h"
#include "events/propagation.h"

namespace debrief::detail {
namespace {

using namespace ProfilingMeasurements;

/// On the host, a request's processor is its loan, and its callback is this flag and its position.
constexpr std::uint32_t on_loan_flag = 1U << 31U;

messages::Outcome outcome_of(ByteSpan response) {
  return response.empty() ? messages::Outcome::SUPPRESSED : messages::Outcome::RESPONSE;
}

void report(Links& links, EventId loan, messages::Outcome outcome, std::uint32_t position,
            ByteSpan response = {}, EventState operation = EventState::PENDING) {
  Outgoing message(loan.node(), Effect::WORK);
  auto out = message->initReport();
  out.setLoan(loan.id);
  out.setOutcome(outcome);
  out.setPosition(position);
  out.setOperation(static_cast<std::uint8_t>(operation));
  message.send(links, response);
}

/// A request that asks for nothing that the launcher knows is lost with the host.
struct LossSink final : ResponseSink {
  explicit LossSink(ThreadState& its_thread) : thread(its_thread) {}
  void deliver(const ProfilingRequest& request, ByteSpan response) override {
    thread.courier.pass_on(request, response);
  }
  void suppress(const ProfilingRequest& /*request*/) override { thread.tally.lost.add(); }
  void drop(const ProfilingRequest& request) override { thread.courier.drop(request); }

  ThreadState& thread;
};

void add_loss(const Loan& loan, std::string_view fate, const Node& node,
              ProfilingMeasurementCollection& collection) {
  if (loan.kind == OperationKind::INSTANCE) {
    const InstanceStatus status{InstanceStatus::MEMORY_LOST, Faults::ERROR_NODE_LOST, ByteArray(fate)};
    collection.add_measurement(status, false);
    return collection.add_measurement(InstanceAbnormalStatus{status}, false);
  }
  const OperationStatus status{OperationStatus::TERMINATED_EARLY, Faults::ERROR_NODE_LOST, ByteArray(fate)};
  if (loan.envoy != nullptr) {
    const Ending ending{.status = status, .complete_time = Clock::now()};
    return loan.envoy->record().add_measurements(loan.event, loan.kind, ending, true, node, collection);
  }
  collection.add_measurement(status, false);
  collection.add_measurement(OperationAbnormalStatus{status}, false);
  collection.add_measurement(OperationFinishEvent{loan.event}, false);
}

void settle_as_lost(const Loan& loan, std::string_view fate, Propagation& propagation) {
  ProfilingRequestSet open;
  std::size_t position = 0;
  for (const ProfilingRequest& request : loan.requests) {
    if (!loan.is_settled[position++]) open.add_request(request);
  }
  LossSink sink(propagation.thread());
  ProfilingMeasurementCollection collection(sink);
  collection.import_requests(open);
  add_loss(loan, fate, propagation.thread().node, collection);
  collection.send_responses([&](ProfilingMeasurementID /*id*/) {
    return Explanation{AbsenceReason::NOT_REACHED, fate};
  });
  if (loan.envoy != nullptr) loan.envoy->finish(true, propagation);
}

}  // namespace

EventId Loans::new_id() { return {std::uint64_t{links_.self()} << node_shift | phase_flag | ++last_id_}; }

bool Loans::lend(NodeId host, EventId id, Loan&& loan, ThreadState& thread) {
  Account& account = accounts_[host];
  if (const std::lock_guard lock(account.mutex); !links_.is_gone(host)) {
    if (loan.open != 0 || loan.envoy != nullptr) account.loans.emplace(id.id, std::move(loan));
    return true;
  }
  // Not on this thread, which may hold a lock, or be working off a long chain of events.
  Propagation(thread, {})
      .hand_over([loan = std::move(loan), &fate = links_.peer(host).fate](Propagation& later) {
        settle_as_lost(loan, fate, later);
      });
  return false;
}

void Loans::withdraw(NodeId host, EventId id, ThreadState& thread) {
  const std::lock_guard lock(accounts_[host].mutex);
  const auto entry = accounts_[host].loans.extract(id.id);
  if (!entry) return;
  for (const ProfilingRequest& request : entry.mapped().requests)
    (Recording::owns(request) ? thread.tally.to_record : thread.tally.requested).take_back(1);
}

Loan* Loans::find(NodeId host, EventId id) {
  Account& account = accounts_[host];
  const std::lock_guard lock(account.mutex);
  const auto found = account.loans.find(id.id);
  return found != account.loans.end() ? &found->second : nullptr;
}

void Loans::close(NodeId host, EventId id) {
  decltype(Account::loans)::node_type freed_after_unlocking;
  const std::lock_guard lock(accounts_[host].mutex);
  freed_after_unlocking = accounts_[host].loans.extract(id.id);
}

void Loans::on_report(const Incoming& incoming, ThreadState& thread) {
  const auto report = incoming.message.getReport();
  const EventId id{report.getLoan()};
  Loan* loan = find(incoming.from, id);
  if (loan == nullptr) return;
  const messages::Outcome outcome = report.getOutcome();
  if (const std::uint32_t position = report.getPosition();
      outcome != messages::Outcome::NONE && !loan->is_settled.test(position)) {
    const ProfilingRequest& request = *std::next(loan->requests.begin(), position);
    if (outcome == messages::Outcome::RESPONSE) {
      const ProfilingResponse response(incoming.tail);
      const bool is_work = loan->kind == OperationKind::TASK || loan->kind == OperationKind::TRANSFER;
      thread.courier.subject = is_work ? loan->event : EventId();
      thread.courier.pass_on(request, response.bytes());
      thread.courier.subject = {};
    } else if (!Recording::owns(request)) {
      (outcome == messages::Outcome::DROPPED ? thread.tally.dropped : thread.tally.suppressed).add();
    }
    loan->is_settled[position] = true;
    --loan->open;
  }
  const auto state = static_cast<EventState>(report.getOperation());
  Envoy* ended = state != EventState::PENDING ? std::exchange(loan->envoy, nullptr) : nullptr;
  if (loan->open == 0 && loan->envoy == nullptr) close(incoming.from, id);
  if (ended == nullptr) return;
  Propagation propagation(thread, id);
  ended->finish(state == EventState::POISONED, propagation);
  propagation.run();
}

void Loans::part_with(NodeId host, Propagation& propagation) {
  decltype(Account::loans) open;
  {
    const std::lock_guard lock(accounts_[host].mutex);
    open.swap(accounts_[host].loans);
  }
  for (const auto& [id, loan] : open) settle_as_lost(loan, links_.peer(host).fate, propagation);
}

void remote::address_to_loan(ProfilingRequest& request, EventId loan, std::uint32_t position) {
  request.set_target({{loan.id}}, {on_loan_flag | position});
}

bool remote::is_on_loan(const ProfilingRequest& request) {
  return (request.callback().id & on_loan_flag) != 0;
}

void remote::report_drop(ThreadState& thread, const ProfilingRequest& request) {
  report(thread.node.cluster->links, {request.processor().id}, messages::Outcome::DROPPED,
         request.callback().id & ~on_loan_flag);
}

bool remote::send_response(ThreadState& thread, const ProfilingRequest& request, ByteSpan response) {
  Cluster& cluster = *thread.node.cluster;
  const bool fits = response.size() <= limits::remote_bytes;
  if (!fits) {
    thread.node.log.warn(Log::DROPPED_RESPONSE, [&] {
      return fmt::format("a response of {} bytes was dropped: at most {} can go to another node",
                         response.size(), limits::remote_bytes);
    });
  }
  if (!is_on_loan(request)) {
    if (!fits) thread.tally.dropped.add();
    return fits && cluster.deliveries.send(request, response, thread);
  }
  const EventId loan{request.processor().id};
  const std::uint32_t position = request.callback().id & ~on_loan_flag;
  const Origin* ending = thread.courier.ending_guest;
  if (!fits) {
    report_drop(thread, request);
  } else if (ending == nullptr) {
    report(cluster.links, loan, outcome_of(response), position, response);
  } else if (const auto earlier =
                 std::exchange(ending->final_answer, Origin::Answer{position, ByteArray(response)})) {
    report(cluster.links, loan, outcome_of(earlier->response.bytes()), earlier->position,
           earlier->response.bytes());
  }
  return fits;
}

void report_end(ThreadState& thread, const Origin& origin, bool poisoned) {
  const std::optional<Origin::Answer>& answer = origin.final_answer;
  const ByteSpan response = answer ? answer->response.bytes() : ByteSpan();
  report(thread.node.cluster->links, origin.finish, answer ? outcome_of(response) : messages::Outcome::NONE,
         answer ? answer->position : 0, response, poisoned ? EventState::POISONED : EventState::TRIGGERED);
}

}  // namespace debrief::detail

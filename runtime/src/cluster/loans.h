#pragma once

#include <debrief/profiling/request.h>

#include <bitset>
#include <unordered_map>

#include "cluster/calls.h"

namespace debrief::detail {

class Envoy;
class Propagation;
struct Origin;

/// The requests on an operation, a phase or an instance of another node.
struct Loan {
  Loan(ProfilingRequestSet its_requests, OperationKind its_kind, EventId its_event, Envoy* its_envoy)
      : requests(std::move(its_requests)), kind(its_kind), event(its_event), envoy(its_envoy) {}

  ProfilingRequestSet requests;
  OperationKind kind;
  EventId event;  ///< The finish event or the phase.
  Envoy* envoy;   ///< Until the operation has finished.
  std::size_t open = requests.request_count();
  std::bitset<limits::requests_per_set> is_settled;
};

/// What this node has launched on others and still expects news of. Every outcome comes back here, whichever
/// node its callback is on. So this is the one place that knows whether a request has been answered, and a
/// loss can neither leave one open nor have it answered twice. Thread-safe.
class Loans {
 public:
  explicit Loans(Links& links) : links_(links), accounts_(links.size()) {}

  /// A name for a loan that is not an operation's, which goes by its finish event.
  EventId new_id();
  /// Returns false if the host has gone. The loan is then settled soon, on another thread.
  bool lend(NodeId host, EventId id, Loan&& loan, ThreadState& thread);
  /// For when the host has refused the call: takes the requests off the ledger again.
  void withdraw(NodeId host, EventId id, ThreadState& thread);

  void on_report(const Incoming& incoming, ThreadState& thread);
  void part_with(NodeId host, Propagation& propagation);

 private:
  struct Account {
    std::mutex mutex;  // For the map. Only the thread that is receiving uses a loan in it.
    std::unordered_map<std::uint64_t, Loan> loans;
  };

  /// Null if there is none.
  Loan* find(NodeId host, EventId id);
  void close(NodeId host, EventId id);

  Links& links_;
  std::vector<Account> accounts_;
  std::atomic<std::uint64_t> last_id_{0};
};

/// The host's side: tells the launcher that its operation has ended.
void report_end(ThreadState& thread, const Origin& origin, bool poisoned);

}  // namespace debrief::detail

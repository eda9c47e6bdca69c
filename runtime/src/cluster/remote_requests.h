#pragma once

#include <debrief/profiling/mutex.h>
#include <bitset>
#include <unordered_map>
#include "cluster/calls.h"
#include "delivery/answer.h"
#include "delivery/route.h"

namespace debrief::detail {

class Propagation;
class RemoteOperation;
struct Origin;
struct ThreadState;

/// The requests that this node has sent to another, with an operation, a phase or an instance that is there.
struct RemoteRequests {
  RemoteRequests(RoutedRequests its_requests, OperationKind its_kind, EventId its_event,
                 RemoteOperation* its_operation)
      : requests(std::move(its_requests)), kind(its_kind), event(its_event), operation(its_operation) {}

  RoutedRequests requests;
  OperationKind kind;
  EventId event;               ///< The finish event or the phase.
  RemoteOperation* operation;  ///< Set until the operation has finished.
  std::size_t open = requests.set.request_count();
  std::bitset<limits::requests_per_set> is_settled;
};

/// What this node has launched on others and still expects news of. Every answer comes back here, whichever
/// node its callback is on. So this is the one place that knows whether a request has been answered, and the
/// loss of a node can neither leave one open nor have it answered twice. Thread-safe.
class RemoteRequestTable {
 public:
  explicit RemoteRequestTable(Links& links) : links_(links), accounts_(links.size()) {}

  /// Returns the number by which `host` is to name the set in its reports. Returns zero if the host has gone;
  /// the requests are then settled soon, on another thread.
  std::uint32_t add(NodeId host, RemoteRequests&& sent, ThreadState& thread);
  /// For when the host has refused the call: takes the requests off the ledger again.
  void withdraw(NodeId host, std::uint32_t number, ThreadState& thread);

  void on_report(const Incoming& incoming, ThreadState& thread);
  /// Answers what is still open on that node, saying that it was lost.
  void on_node_gone(NodeId host, Propagation& propagation);

 private:
  using Sets = std::unordered_map<std::uint32_t, RemoteRequests>;
  struct Account {
    Mutex mutex;
    Sets sets DEBRIEF_GUARDED_BY(mutex);  // Only the thread that is receiving uses a set that is in it.
    std::uint32_t last_number DEBRIEF_GUARDED_BY(mutex) = 0;
  };

  /// Null if there is none.
  RemoteRequests* find(NodeId host, std::uint32_t number);
  void erase(NodeId host, std::uint32_t number);

  Links& links_;
  std::vector<Account> accounts_;
};

// The other end, on the node that has the operation.

/// Sends an answer along a route of the kind `LAUNCHER`, or defers it.
void report_answer(Links& links, Route route, const Answer& answer);
/// Tells the launcher that its operation has ended, with the answer that was deferred for this.
void report_end(Links& links, RemoteRequestsId requests, const Origin& origin, bool poisoned);

}  // namespace debrief::detail

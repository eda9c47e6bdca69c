#pragma once

#include <debrief/profiling/mutex.h>

#include <bitset>
#include <unordered_map>

#include "cluster/calls.h"
#include "delivery/answer.h"
#include "delivery/route.h"

namespace debrief::detail {

class PoisonOrigins;
class Propagation;
class RemoteOperation;
struct Origin;
struct ThreadState;

/// A set of requests that this node has sent to another, for an operation, a barrier phase or an instance
/// there.
struct RemoteRequests {
  RemoteRequests(RoutedRequests its_requests, OperationKind its_kind, EventId its_event,
                 RemoteOperation* its_operation)
      : requests(std::move(its_requests)), kind(its_kind), event(its_event), operation(its_operation) {}

  RoutedRequests requests;
  OperationKind kind;
  EventId event;                                    ///< The finish event or the phase.
  RemoteOperation* operation;                       ///< Set until the operation has finished.
  std::size_t open = requests.set.request_count();  ///< How many are not settled.
  std::bitset<limits::requests_per_set> is_settled;
};

/// The requests and operations that this node has sent to others, until they are settled. Every answer comes
/// back here, whichever node its callback is on. So only this table knows whether a request has been
/// answered, and the loss of a node can neither leave one open nor have it answered twice. Thread-safe.
class RemoteRequestTable {
 public:
  explicit RemoteRequestTable(Links& links) : links_(links), accounts_(links.size()) {}

  /// Returns the number by which `host` is to name the set in its reports. Returns zero if the host has gone;
  /// the requests are then settled soon, on another thread.
  std::uint32_t add(NodeId host, RemoteRequests&& sent, ThreadState& thread);
  /// Removes a set whose call the host refused, and takes its requests off the ledger.
  void withdraw(NodeId host, std::uint32_t number, ThreadState& thread);

  void on_report(const Incoming& incoming, ThreadState& thread);
  /// Answers the requests that are still open on `host`, saying that it was lost, and poisons the operations
  /// there.
  void on_node_gone(NodeId host, Propagation& propagation);

 private:
  using Sets = std::unordered_map<std::uint32_t, RemoteRequests>;
  struct Account {
    Mutex mutex;
    // The lock guards the map. Only the receiving thread uses a set that is in it, and does so without the
    // lock.
    Sets sets DEBRIEF_GUARDED_BY(mutex);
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
void report_end(Links& links, RemoteRequestsId requests, const Origin& origin, bool poisoned,
                PoisonOrigins& origins);

}  // namespace debrief::detail

#pragma once

#include <debrief/profiling/mutex.h>

#include <bitset>
#include <memory>

#include "cluster/calls.h"
#include "cluster/id_table.h"
#include "delivery/answer.h"
#include "delivery/route.h"

namespace debrief::detail {

class Propagation;
class RemoteOperation;
struct Origin;
struct ThreadState;

/// A set of requests that this node has sent to another, for an operation, a barrier phase or an instance
/// there.
struct RemoteRequests {
  RemoteRequests(RoutedRequests requests, OperationKind its_kind, EventId its_event);
  /// Uses the operation's own requests, for as long as it has not finished.
  RemoteRequests(RemoteOperation& its_operation, OperationKind its_kind);

  const ProfilingRequestSet& set() const;
  /// `request` is an element of `set()`, and not a copy of one.
  Route route_of(const ProfilingRequest& request) const;
  /// Returns the operation, which may then finish. Any requests that are still open are copied from it.
  RemoteOperation* release_operation();

  OperationKind kind;
  EventId event;                         ///< The finish event or the phase.
  RemoteOperation* operation = nullptr;  ///< Set until the operation has finished.
  std::shared_ptr<RoutedRequests> kept;  ///< The requests, unless `operation` is set.
  std::size_t open;                      ///< How many are not settled.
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

  void on_report(NodeId host, ByteSpan frame, ThreadState& thread);
  /// Answers the requests that are still open on `host`, saying that it was lost, and poisons the operations
  /// there.
  void on_node_gone(NodeId host, Propagation& propagation);

 private:
  using Sets = IdTable<RemoteRequests>;
  struct Account {
    Mutex mutex;
    // The lock guards the table. Only the receiving thread uses a set that is in it, and does so without the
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
/// Tells the launcher that its operation has ended, with the answer that was deferred for this. `propagation`
/// is the one that tells of the end.
void report_end(Links& links, RemoteRequestsId requests, const Origin& origin, bool poisoned,
                const Propagation& propagation);

}  // namespace debrief::detail

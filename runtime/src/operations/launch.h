#pragma once

#include <debrief/profiling/host/label.h>
#include <debrief/runtime/processor.h>

#include "operations/standing_requests.h"

namespace debrief::detail {

struct ThreadState;

/// The arguments and steps that launching an operation and creating an instance share. It lives on the
/// launcher's stack.
struct Launch {
  /// A launch by the client. Throws `UsageError` if it is refused, and may pause for the response budget.
  Launch(ThreadState& launcher, std::string_view given_name, const LaunchOptions& launch_options);
  /// The runtime's own launch of something that the client asked for earlier. It checks nothing, and neither
  /// throws nor pauses. `instantiation` is set for a step of a subgraph.
  Launch(ThreadState& launcher, std::string_view given_name, const LaunchOptions& launch_options,
         EventId instantiation);

  /// A launch that came from another node, which has already checked and counted it. The outcomes of its
  /// requests go back to that node.
  static Launch of_other_node(ThreadState& thread, std::string_view name, const LaunchOptions& options,
                              EventId creator, RemoteRequestsId requests);

  bool has_requests() const { return has_standing_requests || !options.requests.empty(); }
  /// Counts the launch's own requests and the matching standing ones. Settles those whose answer is already
  /// known, and adds the others to `kept`, each with its route. Returns whether any kept request needs the
  /// operation's timeline.
  bool take_requests(ProfilingRequestSet& kept, Routes& routes, StandingRequests::Subject subject) const;

  ThreadState& thread;
  const std::string_view name;
  const LaunchOptions& options;
  EventId creator;
  /// The precondition of an operation. It differs from `options.after` if the launcher has started early.
  EventId after = options.after;
  const OperationLabel* label = nullptr;  ///< If set, it replaces the source, size and tags of `options`.
  RemoteRequestsId remote_requests{};     ///< Set if another node launched it.
  const bool is_step = false;
  bool has_standing_requests = false;
  // See `LaunchRecord::joins_steps`. It is kept apart from `is_step`, or the compiler would read both with
  // one load, which stalls until their separate stores, and the cache misses before those, have completed.
  bool joins_steps = false;
};

}  // namespace debrief::detail

#pragma once

#include <debrief/runtime/processor.h>

#include "operations/standing_requests.h"

namespace debrief::detail {

struct ThreadState;

/// What launching an operation and creating an instance have in common. Constructing it makes the checks that
/// can refuse either, and pauses for the response budget.
struct Launch {
  Launch(ThreadState& launcher, std::string_view given_name, const LaunchOptions& launch_options);
  /// The runtime's own launch of something that the client asked for earlier. It checks nothing, and neither
  /// throws nor pauses. `instantiation` is set for a step of a subgraph.
  Launch(ThreadState& launcher, std::string_view given_name, const LaunchOptions& launch_options,
         EventId instantiation);

  /// What another node launched, and has checked and counted. The outcomes of the requests go back there.
  static Launch of_other_node(ThreadState& thread, std::string_view name, const LaunchOptions& options,
                              EventId creator, RemoteRequestsId requests);

  bool has_requests() const { return has_standing_requests || !options.requests.empty(); }
  /// Counts the launch's own requests and the standing ones, settles those that it can, and adds the others
  /// to `kept`, each with its route. Returns whether they need an operation's timeline.
  bool take_requests(ProfilingRequestSet& kept, Routes& routes, StandingRequests::Subject subject) const;

  ThreadState& thread;
  const std::string_view name;
  const LaunchOptions& options;
  EventId creator;
  RemoteRequestsId remote_requests{};  ///< Set if another node launched it.
  const bool is_step = false;
  bool has_standing_requests = false;
  // Not beside `is_step`: one load of both would wait for their stores, and for the cache misses before them.
  bool joins_steps = false;
};

}  // namespace debrief::detail

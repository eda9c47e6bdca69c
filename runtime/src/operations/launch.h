#pragma once

#include <debrief/runtime/processor.h>

#include "operations/standing_requests.h"

namespace debrief::detail {

struct ThreadState;

/// Throws `UsageError` if the request names a callback or a processor that the node does not have.
void check_request(const Node& node, const ProfilingRequest& request);

/// What launching an operation and creating an instance have in common. Constructing it makes the checks that
/// can refuse either, and pauses for the response budget.
struct Launch {
  Launch(ThreadState& launcher, std::string_view given_name, const LaunchOptions& launch_options);

  bool has_requests() const { return has_standing_requests || !options.requests.empty(); }
  /// Counts the launch's own requests and the standing ones, settles those that it can, and copies the others
  /// into `kept`. Returns whether they need an operation's timeline.
  bool take_requests(ProfilingRequestSet& kept, StandingRequests::Subject subject) const;

  ThreadState& thread;
  const std::string_view name;
  const LaunchOptions& options;
  bool has_standing_requests = false;
};

}  // namespace debrief::detail

#include "operations/launch.h"

#include <debrief/profiling/host/text.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/profiler.h"
#include "delivery/routing_sink.h"
#include "operations/activation.h"
#include "operations/thread_state.h"

namespace debrief::detail {
namespace {

/// Whether the request is settled at the launch, as nothing that the operation does could change its answer.
bool is_settled_at_once(const ProfilingRequest& request) {
  return !request.callback().exists() || (request.wants_nothing() && !request.slower_than());
}

[[gnu::cold]] void settle_at_once(const ProfilingRequest& request, Route route, ThreadState& thread) {
  RoutedRequests single;
  single.add(request, route);
  RoutedCollection(thread, single).collection.send_responses();
}

[[gnu::cold]] void drop_standing_request(std::string_view name, Route route, ThreadState& thread) {
  if (route.kind() != Route::RECORDER) thread.tally.dropped.add();
  thread.scheduler.log.warn(Log::DROPPED_RESPONSE, [&] {
    return fmt::format("a standing request was dropped from {}, which has {} already", in_quotes(name),
                       limits::requests_per_set);
  });
}

/// The result is valid until this thread next launches something with an over-long name.
[[gnu::cold]] std::string_view clipped_launch_name(std::string_view name) {
  static thread_local std::string clipped;
  return clipped = clip_name(name, limits::data_bytes);
}

}  // namespace

Launch::Launch(ThreadState& launcher, std::string_view given_name, const LaunchOptions& launch_options)
    : thread(launcher),
      name(given_name.size() <= limits::data_bytes ? given_name : clipped_launch_name(given_name)),
      options(launch_options),
      creator(current_task(launcher)) {
  thread.events.state(options.after);  // Throws if the precondition is not an event of this runtime.
  if (thread.device != nullptr) after = after_own_precondition(thread, options.after);
  for (const ProfilingRequest& request : options.requests) thread.delivery.router.check(request);
  has_standing_requests = thread.operations.standing.any(thread.standing_cache);
  if (has_requests()) thread.delivery.budget.pace(thread);
  if (thread.scheduler.activity.stage() > (thread.worker != nullptr ? Stage::CLOSING : Stage::OPEN)) {
    throw UsageError(
        fmt::format("{} cannot be launched: the runtime is shutting down, or has", in_quotes(name)));
  }
}

Launch::Launch(ThreadState& launcher, std::string_view given_name, const LaunchOptions& launch_options,
               EventId instantiation)
    : thread(launcher),
      name(given_name),
      options(launch_options),
      creator(instantiation),
      is_step(instantiation.exists()),
      has_standing_requests(thread.operations.standing.any(thread.standing_cache)) {}

Launch Launch::of_other_node(ThreadState& thread, std::string_view name, const LaunchOptions& options,
                             EventId creator, RemoteRequestsId requests) {
  Launch launch(thread, name, options, {});
  launch.creator = creator;
  launch.remote_requests = requests;
  launch.has_standing_requests = false;
  return launch;
}

bool Launch::take_requests(ProfilingRequestSet& kept, Routes& routes,
                           StandingRequests::Subject subject) const {
  if (remote_requests.exists()) {
    std::size_t position = 0;
    for (const ProfilingRequest& request : options.requests)
      routes.add(kept, request, Route::to_launcher(remote_requests, position++));
    return std::ranges::any_of(options.requests, needs_timeline);
  }
  std::size_t count = kept.empty() ? 0 : kept.request_count();
  bool timed = false;
  const auto take = [&](const ProfilingRequest& request, Route route) {
    TallyCount& counter = route.kind() != Route::RECORDER ? thread.tally.requested : thread.tally.to_record;
    counter.add();
    if (is_settled_at_once(request)) {
      settle_at_once(request, route, thread);
    } else if (count == limits::requests_per_set) {
      // Only a standing request can be one too many, and it must not make the launch fail.
      drop_standing_request(name, route, thread);
    } else {
      routes.add(kept, request, route);
      ++count;
      timed |= needs_timeline(request);
    }
  };
  for (const ProfilingRequest& request : options.requests)
    take(request, thread.delivery.router.resolve(request));
  if (has_standing_requests && (subject == StandingRequests::INSTANCES || !thread.profiler.passes_over(name)))
    StandingRequests::for_each_match(thread.standing_cache, subject, name, take);
  return timed;
}

}  // namespace debrief::detail

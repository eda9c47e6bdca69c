#include "operations/launch.h"

#include <debrief/profiling/detail/region_host.h>
#include <debrief/profiling/detail/text.h>
#include <fmt/format.h>

#include <algorithm>

#include "cluster/remote.h"
#include "core/node.h"
#include "operations/activation.h"

namespace debrief::detail {
namespace {

/// Whether the request is settled at the launch, as nothing that the operation does could change its answer.
bool is_settled_at_once(const ProfilingRequest& request) {
  return !request.callback().exists() || (request.wants_nothing() && !request.slower_than());
}

void settle_at_once(const ProfilingRequest& request, Courier& courier) {
  ProfilingRequestSet single;
  single.add_request(request);
  ProfilingMeasurementCollection collection(courier);
  collection.import_requests(single);
  collection.send_responses();
}

/// The result lasts until the thread's next launch with such a name.
[[gnu::cold]] std::string_view clipped_launch_name(std::string_view name) {
  static thread_local std::string clipped;
  return clipped = clip_name(name, limits::data_bytes);
}

}  // namespace

void check_request(const Node& node, const ProfilingRequest& request) {
  if (!request.callback().exists()) return;
  node.callbacks.check(request.callback());
  node.check_processor(request.processor());
}

Launch::Launch(ThreadState& launcher, std::string_view given_name, const LaunchOptions& launch_options)
    : thread(launcher),
      name(given_name.size() <= limits::data_bytes ? given_name : clipped_launch_name(given_name)),
      options(launch_options),
      creator(current_task(launcher)) {
  Node& node = thread.node;
  node.events.state(options.after);
  for (const ProfilingRequest& request : options.requests) check_request(node, request);
  has_standing_requests = node.standing.any(thread.standing);
  if (has_requests()) node.budget.pace(thread);
  if (node.activity.stage() > (thread.worker != nullptr ? Stage::CLOSING : Stage::OPEN)) {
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
      has_standing_requests(thread.node.standing.any(thread.standing)) {}

Launch Launch::of_guest(ThreadState& thread, std::string_view name, const LaunchOptions& options,
                        EventId creator, EventId loan) {
  Launch launch(thread, name, options, {});
  launch.creator = creator;
  launch.loan = loan;
  launch.has_standing_requests = false;
  return launch;
}

bool Launch::take_requests(ProfilingRequestSet& kept, StandingRequests::Subject subject) const {
  if (loan.exists()) {
    std::uint32_t position = 0;
    for (const ProfilingRequest& request : options.requests)
      remote::address_to_loan(kept.add_request(request), loan, position++);
    return std::ranges::any_of(options.requests, needs_timeline);
  }
  std::size_t count = kept.empty() ? 0 : kept.request_count();
  bool timed = false;
  const auto take = [&](const ProfilingRequest& request) {
    const bool is_in_ledger = !Recording::owns(request);
    (is_in_ledger ? thread.tally.requested : thread.tally.to_record).add();
    if (is_settled_at_once(request)) {
      settle_at_once(request, thread.courier);
    } else if (count == limits::requests_per_set) {
      // Only a standing request can be one too many, and it must not make the launch fail.
      if (is_in_ledger) thread.tally.dropped.add();
      thread.node.log.warn(Log::DROPPED_RESPONSE, [&] {
        return fmt::format("a standing request was dropped from {}, which has {} already", in_quotes(name),
                           count);
      });
    } else {
      kept.add_request(request);
      ++count;
      timed |= needs_timeline(request);
    }
  };
  for (const ProfilingRequest& request : options.requests) take(request);
  if (has_standing_requests && (subject == StandingRequests::INSTANCES || !passes_over_task_kind(name)))
    StandingRequests::for_each_match(thread.standing, subject, name, take);
  return timed;
}

}  // namespace debrief::detail

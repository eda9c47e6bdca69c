// An operation's beginning: the checks that can refuse it, and its requests.
#include <debrief/profiling/detail/text.h>
#include <fmt/core.h>

#include "events/propagation.h"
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

EventId current_task(const ThreadState& thread) {
  const Activation* activation = thread.activation;
  return activation != nullptr && activation->operation != nullptr ? activation->operation->event()
                                                                   : EventId();
}

}  // namespace

void check_request(const Node& node, const ProfilingRequest& request) {
  if (!request.callback().exists()) return;
  node.callbacks.at(request.callback());
  node.processors.find(request.processor());
}

Launch::Launch(ThreadState& launcher, ProcessorId processor, std::string_view operation_name,
               const LaunchOptions& launch_options)
    : thread(launcher),
      destination(launcher.node.processors.find(processor)),
      name(operation_name),
      options(launch_options) {
  Node& node = thread.node;
  check_data_size("an operation's name", name.size());
  node.events.state(options.after);
  for (const ProfilingRequest& request : options.requests) check_request(node, request);
  has_standing_requests = node.standing.any(thread.standing);
  if (has_standing_requests || !options.requests.empty()) node.budget.pace(thread);
  if (node.activity.stage() > (thread.worker != nullptr ? Stage::CLOSING : Stage::OPEN)) {
    throw UsageError(
        fmt::format("{} cannot be launched: the runtime is shutting down, or has", quoted(name)));
  }
}

Operation::Operation(EventId event, const Launch& launch)
    : Occupant(event),
      Job(rank_to_start(launch.options.priority)),
      destination_(launch.destination),
      creator_(current_task(launch.thread)),
      precondition_(launch.options.after),
      name_(launch.name) {
  if (launch.has_standing_requests || !launch.options.requests.empty()) take_requests(launch);
}

void Operation::take_requests(const Launch& launch) {
  ThreadState& thread = launch.thread;
  std::size_t kept = 0;
  const auto take = [&](const ProfilingRequest& request) {
    if (is_settled_at_once(request)) {
      thread.tally.requested.add();
      settle_at_once(request, thread.courier);
    } else if (kept == limits::requests_per_set) {
      // Only a standing request can be one too many, and it must not make the launch fail.
      thread.tally.requested.add();
      thread.tally.dropped.add();
      thread.node.log.warn(Log::DROPPED_RESPONSE, [&] {
        return fmt::format("a standing request was dropped from {}, which has {} already",
                           quoted(launch.name), kept);
      });
    } else {
      requests_.add_request(request);
      ++kept;
      timed_ |=
          request.wants_measurement<ProfilingMeasurements::OperationTimeline>() || request.slower_than();
    }
  };
  for (const ProfilingRequest& request : launch.options.requests) take(request);
  if (launch.has_standing_requests) StandingRequests::for_each_match(thread.standing, launch.name, take);
  thread.tally.requested.add(kept);
}

void Operation::submit(ThreadState& thread) {
  EventTable& events = thread.node.events;
  // The clock is read second, so that nothing is ready before its precondition completed.
  const bool ready = events.state(precondition_) == EventState::TRIGGERED;
  create_time_ = stamp();
  if (ready) {
    ready_time_ = create_time_;
    phase_.store(Phase::READY, std::memory_order_relaxed);
  }
  thread.tally.begun.add();
  events.publish(event());
  if (ready) {
    destination_.post(*this, thread);
  } else {
    Propagation propagation(thread, {});
    propagation.subscribe(precondition_, *this);
    propagation.run();
  }
}

}  // namespace debrief::detail

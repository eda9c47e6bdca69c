#include <debrief/profiling/profiled.h>
#include <fmt/format.h>

#include <atomic>

#include "embedding/callable_state.h"
#include "embedding/recycling_allocator.h"
#include "host/implicit_recording.h"
#include "host/sink_errors.h"

namespace debrief::detail {
namespace {

/// A thread, for the time in which it runs no callable.
struct OutsideCaller {
  CallableCaller caller;
  // These two count only callables that are recorded with their dependencies.
  bool has_wrapped = false;
  bool has_run_outside_wait = false;
};
constinit thread_local OutsideCaller outside_caller;
/// The callables that the thread has started and not ended, linked by `older`.
constinit thread_local CallableCaller* newest_caller = nullptr;

/// Whose code the thread is running. Null for a host's operation, and for the sink of a callable that ends.
CallableCaller* current_caller() {
  BodyProbe* const probe = BodyProbe::current();
  CallableCaller* caller = newest_caller;
  if (probe == nullptr) {
    if (caller == nullptr) return &outside_caller.caller;
    return caller->is_waiting() ? caller : nullptr;
  }
  // It is the newest, unless a host switches between stacks.
  while (caller != nullptr && &caller->execution->collection() != &probe->collection())
    caller = caller->older;
  return caller;
}

/// For a program that names dependencies, and has done something that they do not account for.
[[gnu::cold]] void mark_graph_incomplete(Host& host, std::string_view cause) {
  static constinit std::atomic<bool> is_marked{false};
  if (!host.wants_links() || is_marked.load(std::memory_order_relaxed) || is_marked.exchange(true)) return;
  host.link({.kind = EventLink::MERGE, .event = new_callable_event(), .after = UNKNOWN_EVENT});
  if_memory_allows([&] { warn(fmt::format("the recording will have no critical path, because {}", cause)); });
}

void check_outside_caller(Host& host) {
  if (outside_caller.has_wrapped && outside_caller.has_run_outside_wait)
    mark_graph_incomplete(host, "a thread that wraps callables also ran one outside profiled_wait");
}

/// Makes the callable one of those that its creator's next wait is for.
void record_wrapping(CallableState& state, CallableCaller* creator) {
  Host& host = state.host;
  if (creator == nullptr)
    return mark_graph_incomplete(host, "a callable was wrapped in a host's operation or in a callback");
  if (!creator->wrapped.exists()) {
    creator->wrapped = new_callable_event();
    if (creator->state != nullptr && creator->state->siblings.exists())
      host.link({.kind = EventLink::MERGE, .event = creator->state->siblings, .after = creator->wrapped});
  }
  state.siblings = creator->wrapped;
  if (creator->state != nullptr) return;
  outside_caller.has_wrapped = true;
  check_outside_caller(host);
  host.link_from_thread(
      {.kind = EventLink::THREAD_LAUNCH,
       .event = state.operation.id(),
       .time = creator->is_waiting() ? creator->wait_start : state.operation.create_time()});
}

// It joins its siblings only now, as nobody waits for a callable that never runs.
void record_start(CallableState& state) {
  state.host.link({.kind = EventLink::MERGE, .event = state.siblings, .after = state.operation.id()});
  const CallableCaller* const caller = current_caller();
  if (caller != nullptr && caller->is_waiting()) return;
  if (caller != &outside_caller.caller)
    return mark_graph_incomplete(state.host,
                                 "a callable ran inside another operation, outside profiled_wait");
  outside_caller.has_run_outside_wait = true;
  check_outside_caller(state.host);
}

ProfiledOperation& about_to_start(CallableState& state) {
  state.become_ready();
  if (state.siblings.exists()) record_start(state);
  return state.operation;
}

/// Null if nothing is to be measured, and if there is no memory, in which case the requests are dropped.
std::shared_ptr<CallableState> allocate_callable(Host& host, SinkRef sink, std::string_view name,
                                                 const ProfilingRequestSet& requests,
                                                 const CallableOptions& options, EventId creator) {
  ResponseSink& target = sink.get();
  std::shared_ptr<CallableState> state;
  if_memory_allows([&] {
    state = std::allocate_shared<CallableState>(RecyclingAllocator<CallableState>(), host, std::move(sink),
                                                name, requests, options, creator);
  });
  if (state && !state->operation.is_observed()) return nullptr;
  if (state) return state;
  for (const ProfilingRequest& request : requests) call_sink(name, [&] { target.drop(request); });
  return nullptr;
}

/// An execution refuses a step that is out of turn, which must not throw into the program. Its destructor
/// then ends it.
template <class Step>
void unless_stacks_were_switched(Host& host, Step step) {
  try {
    step();
  } catch (const UsageError&) {
    mark_graph_incomplete(host, "a callable ended or waited while its thread was running another operation");
  }
}

}  // namespace

ResponseSink& no_sink() {
  struct NoSink final : ResponseSink {
    void deliver(const ProfilingRequest& /*request*/, ByteSpan /*response*/) override {}
  };
  static constinit NoSink sink;
  return sink;
}

std::shared_ptr<CallableState> make_callable_state(SinkRef sink, std::string_view name,
                                                   const ProfilingRequestSet& requests,
                                                   const CallableOptions& options) {
  Host& host = ImplicitRecording::host_for(requests);
  if (requests.empty() && !host.is_recording()) return nullptr;
  CallableCaller* const creator = current_caller();
  const bool is_in_callable = creator != nullptr && creator->state != nullptr;
  std::shared_ptr<CallableState> state =
      allocate_callable(host, std::move(sink), name, requests, options,
                        is_in_callable ? creator->state->operation.id() : EventId());
  if (!options.after.is_complete() || !host.wants_links()) return state;
  if (state && state->operation.is_recorded()) {
    record_wrapping(*state, creator);
  } else {
    mark_graph_incomplete(host, "a callable was left out of it, as by a disabled group");
  }
  return state;
}

bool claim_first_call(CallableState& state) { return state.claim_first_call(); }

CallableId id_of_callable(CallableState* state) { return CallableState::id(state); }

void check_handler_origin() {
  if (const CallableCaller* const caller = current_caller(); caller != nullptr && caller->is_waiting()) {
    mark_graph_incomplete(
        ImplicitRecording::host_for({}),
        "a ProfiledExecutor was given a handler inside profiled_wait, as by a timer or a socket");
  }
}

CallableCall::CallableCall(std::shared_ptr<CallableState> state)
    : state_(std::move(state)),
      execution_(about_to_start(*state_)),
      caller_{.state = state_.get(), .execution = &execution_, .older = newest_caller} {
  newest_caller = &caller_;
}

CallableCall::~CallableCall() {
  if (!has_thrown_) {
    unless_stacks_were_switched(state_->host, [this] {
      state_->publish_end(execution_.stop());
      execution_.end();
    });
  }
  CallableCaller** link = &newest_caller;
  while (*link != nullptr && *link != &caller_) link = &(*link)->older;
  if (*link != nullptr) *link = caller_.older;
}

void CallableCall::end_with_exception() {
  has_thrown_ = true;
  unless_stacks_were_switched(state_->host, [this] {
    state_->publish_end(execution_.stop());
    execution_.end_with_exception();
  });
}

CallableWait::CallableWait(const CallableIds* awaited) : awaited_(awaited), caller_(current_caller()) {
  if (caller_ == nullptr) return;
  host_ = caller_->state != nullptr ? &caller_->state->host : &ImplicitRecording::host_for({});
  if (caller_->is_waiting()) {
    caller_ = nullptr;
    mark_graph_incomplete(*host_, "profiled_wait was called inside another, with no callable in between");
    return;
  }
  if (awaited != nullptr && !awaited->is_complete())
    mark_graph_incomplete(*host_, "profiled_wait was for a callable that is not recorded");
  caller_->wait_start = Clock::now();
  if (caller_->execution != nullptr)
    unless_stacks_were_switched(*host_, [this] { caller_->execution->suspend(); });
}

CallableWait::~CallableWait() {
  if (caller_ == nullptr) return;
  const Timestamp since = std::exchange(caller_->wait_start, INVALID_TIMESTAMP);
  const EventId event =
      awaited_ != nullptr ? CallableState::merge(*host_, *awaited_) : std::exchange(caller_->wrapped, {});
  if (caller_->execution != nullptr) {
    const Timestamp ready =
        awaited_ != nullptr ? CallableState::last_end_of(*awaited_).time : INVALID_TIMESTAMP;
    unless_stacks_were_switched(*host_, [&] { caller_->execution->resume(ready, event); });
  } else if (host_->wants_links()) {
    host_->link_from_thread({.kind = EventLink::WAIT, .after = event, .time = Clock::now(), .since = since});
  }
}

}  // namespace debrief::detail

#include <debrief/profiling/profiled.h>

#include <atomic>

#include "embedding/recycling_allocator.h"
#include "host/implicit_recording.h"
#include "host/sink_errors.h"

namespace debrief::detail {

struct CallableState {
  CallableState(Host& host, SinkRef&& its_sink, std::string_view name, const ProfilingRequestSet& requests,
                const CallableOptions& options)
      : sink(std::move(its_sink)),
        operation(host, name, sink.get(), requests,
                  {.placement = {},
                   .size = options.size,
                   .tags = options.tags,
                   .source = options.source,
                   .is_anonymous = true}) {}

  const SinkRef sink;
  ProfiledOperation operation;
  std::atomic<bool> has_been_called{false};
};

std::shared_ptr<CallableState> make_callable_state(SinkRef sink, std::string_view name,
                                                   const ProfilingRequestSet& requests,
                                                   const CallableOptions& options) {
  Host& host = ImplicitRecording::host_for(requests);
  if (requests.empty() && !host.is_recording()) return nullptr;
  ResponseSink& target = sink.get();
  std::shared_ptr<CallableState> state;
  if_memory_allows([&] {
    state = std::allocate_shared<CallableState>(RecyclingAllocator<CallableState>(), host, std::move(sink),
                                                name, requests, options);
  });
  if (state && !state->operation.is_observed()) return nullptr;
  if (state) return state;
  for (const ProfilingRequest& request : requests) call_sink(name, [&] { target.drop(request); });
  return nullptr;
}

ProfiledOperation* claim_first_call(CallableState& state) {
  return state.has_been_called.exchange(true, std::memory_order_relaxed) ? nullptr : &state.operation;
}

}  // namespace debrief::detail

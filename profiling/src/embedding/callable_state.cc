#include "embedding/callable_state.h"

#include <debrief/profiling/host/host.h>

namespace debrief {

void CallableIds::add(const CallableId& id) {
  if (!id.event_.exists()) return;
  if (!id.end_ || !detail::if_memory_allows([&] { ids_.push_back(id); })) is_complete_ = false;
}

namespace detail {

// Threads take ids in blocks, so that wrapping a callable writes to no shared cache line.
EventId new_callable_event() {
  constexpr std::uint64_t block_size = 1024;
  static constinit std::atomic<std::uint64_t> next_block{std::uint64_t{1} << 46U};
  static constinit thread_local std::uint64_t next = 0;
  if (next % block_size == 0) next = next_block.fetch_add(block_size, std::memory_order_relaxed);
  return {next++};
}

CallableState::CallableState(Host& its_host, SinkRef&& its_sink, std::string_view name,
                             const ProfilingRequestSet& requests, const CallableOptions& options,
                             EventId creator)
    : host(its_host),
      sink(std::move(its_sink)),
      operation(host, name, sink.get(), requests,
                {.id = new_callable_event(),
                 .creator = creator,
                 .placement = options.after.is_complete() ? ANY_LANE : ProcessorId(),
                 .size = options.size,
                 .tags = options.tags,
                 .source = options.source,
                 .is_anonymous = true}) {
  bool is_complete = options.after.is_complete();
  for (const CallableId& other : options.after.ids_) {
    if (other.end_->time == INVALID_TIMESTAMP && !if_memory_allows([&] { pending_.push_back(other); }))
      is_complete = false;
  }
  if (is_complete) {
    for (const CallableId& other : options.after.ids_) operation.depends_on(other.event_);
  } else {
    operation.depends_on(UNKNOWN_EVENT);
  }
  if (pending_.empty()) operation.become_ready({}, ProfiledOperation::at_creation);
}

CallableState::~CallableState() {
  if (!has_been_called_.load(std::memory_order_relaxed)) publish_end(INVALID_TIMESTAMP);
}

CallableId CallableState::id(CallableState* state) {
  CallableId id;
  id.event_ = UNKNOWN_EVENT;
  if (state == nullptr) return id;
  CallableEnd* end = state->end_;
  if (end == nullptr) {
    std::shared_ptr<CallableEnd> made;
    if (!if_memory_allows([&] { made = std::make_shared<CallableEnd>(); })) return id;
    if (state->end_.compare_exchange_strong(end, made.get())) {
      end = made.get();
      state->end_owner_ = std::move(made);
    }
  }
  // `publish_end` stores and loads in the opposite order, so at least one of the two passes the time on.
  if (const Timestamp time = state->end_time_; time != INVALID_TIMESTAMP) end->time = time;
  id.event_ = state->operation.id();
  id.end_ = end->shared_from_this();
  return id;
}

void CallableState::publish_end(Timestamp time) {
  // With no id so far, whatever names it comes later, and needs to know only that it has ended.
  if (time == INVALID_TIMESTAMP) time = end_ != nullptr ? Clock::now() : ProfiledOperation::at_creation;
  end_time_ = time;
  if (CallableEnd* const end = end_) end->time = time;
}

CallableState::LastEnd CallableState::last_end_of(std::span<const CallableId> callables) {
  LastEnd last;
  for (const CallableId& each : callables) {
    const Timestamp time = each.end_->time;
    if (time == INVALID_TIMESTAMP) return {each.event_, Clock::now()};
    if (time > last.time) last = {each.event_, time};
  }
  return last;
}

CallableState::LastEnd CallableState::last_end_of(const CallableIds& callables) {
  return last_end_of(std::span(callables.ids_));
}

EventId CallableState::merge(Host& host, const CallableIds& callables) {
  if (callables.ids_.size() == 1) return callables.ids_.front().event_;
  if (callables.ids_.empty() || !host.wants_links()) return {};
  const EventId merged = new_callable_event();
  for (const CallableId& each : callables.ids_)
    host.link({.kind = EventLink::MERGE, .event = merged, .after = each.event_});
  return merged;
}

void CallableState::become_ready() {
  if (pending_.empty()) return;
  const LastEnd last = last_end_of(std::span<const CallableId>(pending_));
  operation.become_ready(last.callable, last.time);
  pending_ = {};
}

}  // namespace detail
}  // namespace debrief

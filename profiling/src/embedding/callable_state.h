#pragma once

#include <debrief/profiling/profiled.h>

#include <atomic>

#include "internal_names.h"

namespace debrief::detail {

/// What a `CallableId` knows of its callable. It is made only when an id is asked for.
struct CallableEnd : std::enable_shared_from_this<CallableEnd> {
  std::atomic<Timestamp> time{INVALID_TIMESTAMP};  ///< Invalid until it has ended or was cancelled.
};

/// The operation that a wrapped callable and its copies share. Any thread may call `id` and
/// `claim_first_call`; the rest is for the thread that makes that first call.
class CallableState {
 public:
  /// The last of some callables to end.
  struct LastEnd {
    EventId callable;
    Timestamp time = INVALID_TIMESTAMP;
  };

  CallableState(Host& host, SinkRef&& sink, std::string_view name, const ProfilingRequestSet& requests,
                const CallableOptions& options, EventId creator);
  CallableState(const CallableState&) = delete;
  CallableState& operator=(const CallableState&) = delete;
  ~CallableState();

  /// `state` is null for a callable that nothing measures.
  static CallableId id(CallableState* state);
  /// A callable that has not ended is taken to end now: it has signalled from inside its body.
  static LastEnd last_end_of(const CallableIds& callables);
  /// One id that stands for all of `callables`. None if that takes a merge and the host records no links.
  static EventId merge(Host& host, const CallableIds& callables);

  bool claim_first_call() { return !has_been_called_.exchange(true, std::memory_order_relaxed); }
  /// Call it just before the start. It gives the operation the time at which its dependencies were met.
  void become_ready();
  /// Tells its ids that it has ended. `time` is invalid if the operation has not read the clock.
  void publish_end(Timestamp time);

  Host& host;
  const SinkRef sink;
  ProfiledOperation operation;
  /// Set if it is recorded with all its dependencies: the merged event that its creator's next wait is for.
  EventId siblings;

 private:
  std::vector<CallableId> pending_;  // The dependencies that had not ended when it was wrapped.
  std::atomic<bool> has_been_called_{false};
  std::atomic<Timestamp> end_time_{INVALID_TIMESTAMP};
  std::atomic<CallableEnd*> end_{nullptr};
  std::shared_ptr<CallableEnd> end_owner_;  // Written by the thread that has set `end_`.

  static LastEnd last_end_of(std::span<const CallableId> callables);
};

/// An id that no other callable, and no `Host::new_id`, gives in this process.
EventId new_callable_event();

}  // namespace debrief::detail

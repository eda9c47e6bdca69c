#pragma once

#include <debrief/profiling/request.h>
#include <debrief/runtime/event.h>

#pragma GCC visibility push(default)

namespace debrief {

/// One phase of a barrier: an event that fires when its arrivals are in and every earlier phase has fired.
/// `cancel` poisons this phase alone. A handle can be copied anywhere and used from any thread.
class Barrier : public Event {
 public:
  constexpr Barrier() = default;

  /// Returns the first phase of a barrier whose phases each take `arrivals`, at least one.
  static Barrier create(std::string_view name, std::uint32_t arrivals);

  /// Counts `count` arrivals once `after` has fired. If that is poisoned, so is the phase when it completes.
  /// Throws `UsageError` for more arrivals than the phase lacks, and ignores those at a poisoned phase.
  void arrive(std::uint32_t count = 1, Event after = {}) const;
  /// The phase after this one, the same for every holder. Throws `LimitError` past
  /// `limits::phases_per_barrier`. Once the barrier has been destroyed, a poisoned phase is its own next.
  [[nodiscard]] Barrier next() const;

  /// Adds a copy of `requests`, to be answered when this phase fires. Throws `UsageError` if it already has,
  /// so call this before an arrival that the phase needs. Otherwise it refuses what a launch does.
  void add_requests(const ProfilingRequestSet& requests) const;

  /// Ends the whole barrier, and cancels each phase that has not been given all its arrivals. Throws
  /// `UsageError` the second time.
  void destroy() const;

 private:
  explicit constexpr Barrier(EventId phase) : Event(phase) {}
};

}  // namespace debrief

#pragma GCC visibility pop

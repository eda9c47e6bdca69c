/// @file
/// Barriers: a sequence of events, called phases, each of which waits for a number of arrivals.
///
///     Barrier phase = Barrier::create("step", 2);
///     runtime.cpus().spawn("left", [phase] { phase.arrive(); });
///     runtime.cpus().spawn("right", [phase] { phase.arrive(); });
///     runtime.cpus().spawn("exchange", [] { exchange(); }, {.after = phase});
///     phase = phase.next();
#pragma once

#include <debrief/profiling/request.h>
#include <debrief/runtime/event.h>

#pragma GCC visibility push(default)

namespace debrief {

/// One phase of a barrier. It is an event that fires when all its arrivals have come and every earlier phase
/// has fired. `cancel` poisons only this phase. A handle can be copied anywhere and used from any thread.
class Barrier : public Event {
 public:
  constexpr Barrier() = default;

  /// Creates a barrier and returns its first phase. Each phase needs `arrivals` arrivals, which must be at
  /// least 1.
  static Barrier create(std::string_view name, std::uint32_t arrivals);

  /// Adds `count` arrivals once `after` has fired. If `after` is poisoned, the phase is poisoned when it
  /// completes. Throws `UsageError` for more arrivals than the phase still needs. Arrivals at a phase that is
  /// already poisoned are ignored.
  void arrive(std::uint32_t count = 1, Precondition after = {}) const;
  /// Returns the following phase; every holder of this phase gets the same one. Throws `LimitError` past
  /// `limits::phases_per_barrier`. After the barrier has been destroyed, `next()` of a poisoned phase returns
  /// that same phase.
  [[nodiscard]] Barrier next() const;

  /// Copies `requests`, and answers them when this phase fires. Throws `UsageError` if the phase has already
  /// fired, so call this before making an arrival that the phase needs. The requests are checked as by
  /// `Processor::spawn`.
  void add_requests(const ProfilingRequestSet& requests) const;

  /// Destroys the whole barrier, and cancels every phase that has not been given all its arrivals. Throws
  /// `UsageError` if the barrier has been destroyed already.
  void destroy() const;

 private:
  explicit constexpr Barrier(EventId phase) : Event(phase) {}
};

}  // namespace debrief

#pragma GCC visibility pop

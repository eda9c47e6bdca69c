/// @file
/// What a host tells the profiler about its threads: their lanes, their switches of stack, their messages.
#pragma once

#include <debrief/profiling/clock.h>
#include <debrief/profiling/ids.h>

#include <memory>
#include <vector>

#pragma GCC visibility push(default)

namespace debrief::detail {
struct OpenCall;
}

namespace debrief::hosting {

class BodyProbe;

/// Says that the calling thread is `lane` from now on. Its regions, and the operations that it runs, are
/// shown there.
void bind_thread_to_lane(ProcessorId lane);

/// Keep one on a stack while its thread runs on another. The regions that are open on the suspended stack are
/// not charged for that time. It is destroyed on the thread that made it.
class SuspendedRegions {
 public:
  SuspendedRegions();
  /// Suspends only the regions of `body`, which is the current probe, for a host that runs other work on top
  /// of it. If another probe has taken its place in memory by the end, they go on in that one.
  explicit SuspendedRegions(const BodyProbe& body);
  SuspendedRegions(const SuspendedRegions&) = delete;
  SuspendedRegions& operator=(const SuspendedRegions&) = delete;
  ~SuspendedRegions();

  bool empty() const;

 private:
  std::vector<detail::OpenCall> calls_;
  std::uint32_t unstacked_ = 0;
};

/// Like `SuspendedRegions`, for the counters that were started on the suspended stack. Make it after
/// suspending the regions and the `BodyProbe`, and destroy it before resuming them.
class SuspendedCounters {
 public:
  SuspendedCounters();
  SuspendedCounters(const SuspendedCounters&) = delete;
  SuspendedCounters& operator=(const SuspendedCounters&) = delete;
  ~SuspendedCounters();

 private:
  struct State;
  std::uint64_t context_ = 0;         // The stack's `CountingContext`. Zero if the thread has never counted.
  std::optional<Duration> cpu_time_;  // None if no event was being counted.
  std::unique_ptr<State> state_;      // Null then too, and if there was no memory.
};

/// Like `trace_send` and `trace_receive`, for a message of the host's own. It is summed apart from the
/// program's messages.
void trace_host_send(int tag, int peer, std::size_t bytes);
void trace_host_receive(int tag, int peer, std::size_t bytes);

}  // namespace debrief::hosting

#pragma GCC visibility pop

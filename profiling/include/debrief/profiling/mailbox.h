/// @file
/// A sink that takes the responses of wrapped callables to one callback.
///
///     Mailbox mailbox([](const ProfilingResponse& response) { std::cout << response; });
///     Profiled(mailbox, "parse", Mailbox::requests<OperationTimeline>(), parse)();
#pragma once

#include <debrief/profiling/profiled.h>
#include <debrief/profiling/response.h>

#pragma GCC visibility push(default)

namespace debrief {

/// A ready-made sink that takes responses from any thread to one callback. Calls of the callback never
/// overlap, and what it throws is written to stderr. Any thread may call any member.
class Mailbox {
 public:
  using Callback = std::function<void(const ProfilingResponse&)>;
  /// Arranges for its argument to be called, on the executor where the callback belongs.
  using Scheduler = std::function<void(std::function<void()>)>;

  /// With no `scheduler`, a thread that brings a response runs the callback, unless another is doing so
  /// already. Responses that would take the waiting ones past `budget` bytes are dropped, with a warning.
  /// With no budget, those past 64 MiB wait in a temporary file.
  explicit Mailbox(Callback callback, Scheduler scheduler = {}, std::optional<std::size_t> budget = {});
  Mailbox(const Mailbox&) = delete;
  Mailbox& operator=(const Mailbox&) = delete;
  /// Flushes, and then destroys the callback, so that it never outlives the locals that it captured. Wrapped
  /// callables may live on; their responses are dropped, with a warning.
  ~Mailbox();

  operator SinkRef() const;

  /// A request that any mailbox answers. So does every other that names a callback, whatever its processor.
  static ProfilingRequest request() { return {ProcessorId(), CallbackId{1}}; }
  /// A set of one such request, for these measurements.
  template <Measurement... Ts>
  static ProfilingRequestSet requests() {
    ProfilingRequestSet set;
    set.add_request(request()).add_measurement<Ts...>();
    return set;
  }

  /// Returns when the responses so far have been handled. If the scheduler has not begun on them, this runs
  /// the callback on the calling thread. Inside the callback it does nothing.
  void flush();

  std::uint64_t delivered() const;
  std::uint64_t dropped() const;

 private:
  class Queue;
  std::shared_ptr<Queue> queue_;
};

}  // namespace debrief

#pragma GCC visibility pop

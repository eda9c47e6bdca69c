/// @file
/// The owner of a callback's registration.
///
///     int answers = 0;
///     Callback count = runtime.register_callback("count", [&](const ProfilingResponse&) { ++answers; });
///     requests.add_request(runtime.utility(), count).add_measurement<OperationStatus>();
///     runtime.cpus().spawn("solve", [] { solve(); }, {.requests = requests});
///     runtime.drain();  // Before `count` goes out of scope.
#pragma once

#include <debrief/profiling/ids.h>

#include <utility>

#pragma GCC visibility push(default)

namespace debrief {

/// Keeps a callback registered. The destructor waits until the responses already queued have been handled,
/// and then unregisters the callback, so the function never outlives the locals that it captured. Responses
/// that come later are dropped with a warning; call `Runtime::drain` first to receive them all. A `Callback`
/// may outlive its runtime.
class [[nodiscard]] Callback {
 public:
  Callback() = default;
  Callback(Callback&& other) noexcept : id_(other.release()) {}
  Callback& operator=(Callback other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Callback();

  CallbackId id() const { return id_; }
  operator CallbackId() const& { return id_; }
  /// Deleted, because a temporary would unregister its callback before any response could arrive.
  operator CallbackId() const&& = delete;

  /// Gives up ownership, which leaves the callback registered until shutdown.
  CallbackId release() { return std::exchange(id_, {}); }

 private:
  friend class Runtime;
  explicit Callback(CallbackId id) : id_(id) {}

  CallbackId id_;
};

}  // namespace debrief

#pragma GCC visibility pop

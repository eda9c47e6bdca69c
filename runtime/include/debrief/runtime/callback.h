#pragma once

#include <debrief/profiling/ids.h>

#include <utility>

#pragma GCC visibility push(default)

namespace debrief {

/// Keeps a callback registered. The destructor waits for the responses already queued to be handled, and then
/// retires the callback, so it never outlives the locals that it captured. Later responses are dropped, with
/// a warning; call `Runtime::drain` first to get them all. It may outlive its runtime.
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
  operator CallbackId() const&& = delete;  ///< It would be retired before any response could arrive.

  /// Leaves the callback registered until shutdown.
  CallbackId release() { return std::exchange(id_, {}); }

 private:
  friend class Runtime;
  explicit Callback(CallbackId id) : id_(id) {}

  CallbackId id_;
};

}  // namespace debrief

#pragma GCC visibility pop

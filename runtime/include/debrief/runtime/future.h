/// @file
/// The value that a task returns.
///
///     Future<double> residual = runtime.cpus().spawn("solve", [] { return 0.25; });
///     runtime.cpus().spawn("print", [=] { std::cout << residual.get(); }, {.after = residual});
#pragma once

#include <debrief/runtime/event.h>
#include <debrief/runtime/faults.h>

#include <concepts>
#include <memory>
#include <optional>

#pragma GCC visibility push(default)

namespace debrief {

/// The finish event of a task that returns a `T`. Copies share the value.
template <class T>
class Future : public Event {
 public:
  Future() = default;

  /// Waits like `Event::wait`, and returns the value, which lives as long as any copy of the future. If the
  /// task failed, this throws `PoisonedEventError` even during stack unwinding, since there is no value to
  /// return.
  T& get() const& {
    if (!value_) throw UsageError("this future belongs to no task");
    wait();
    if (state() != EventState::TRIGGERED) throw PoisonedEventError(*this);  // The caller is unwinding.
    return **value_;
  }
  /// Waits, and moves the value out. If another future shares the value and `T` is copyable, it is copied
  /// instead.
  T get() && {
    T& value = get();
    if constexpr (std::copy_constructible<T>) {
      if (value_.use_count() > 1) return value;
    }
    return std::move(value);
  }

 private:
  friend class Processor;
  Future(Event finish, std::shared_ptr<std::optional<T>> value) : Event(finish), value_(std::move(value)) {}

  std::shared_ptr<std::optional<T>> value_;
};

}  // namespace debrief

#pragma GCC visibility pop

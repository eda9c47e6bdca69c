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

  /// Waits as `Event::wait` does, but with no value to give it throws even while the caller is unwinding.
  /// The value lives as long as any copy of the future.
  T& get() const& {
    if (!value_) throw UsageError("this future belongs to no task");
    wait();
    if (state() != EventState::TRIGGERED) throw PoisonedEventError(*this);  // The caller is unwinding.
    return **value_;
  }
  /// Moves the value out, unless another future shares it and it can be copied.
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

#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>

#pragma GCC visibility push(default)

namespace debrief::detail {

/// Owns a callable that takes no arguments and may be move-only. A small one needs no allocation.
class Closure {
 public:
  static constexpr std::size_t inline_capacity = 48;

  template <class Function>
  Closure(std::in_place_t /*unused*/, Function&& function) {
    using Stored = std::decay_t<Function>;
    constexpr bool is_small = sizeof(Stored) <= inline_capacity;
    if constexpr (is_small && alignof(Stored) <= alignof(void*) &&
                  std::is_nothrow_move_constructible_v<Stored>) {
      store<Stored>(std::forward<Function>(function));
    } else {
      auto boxed = [box = std::make_unique<Stored>(std::forward<Function>(function))] { (*box)(); };
      store<decltype(boxed)>(std::move(boxed));
    }
  }
  Closure(Closure&& other) noexcept : actions_(std::exchange(other.actions_, nullptr)) {
    if (actions_ != nullptr) actions_->relocate(other.storage_.data(), storage_.data());
  }
  Closure& operator=(Closure&&) = delete;
  ~Closure() { reset(); }

  void operator()() { actions_->call(storage_.data()); }
  void reset() {
    if (const Actions* actions = std::exchange(actions_, nullptr)) actions->destroy(storage_.data());
  }

 private:
  struct Actions {
    void (*call)(void* stored);
    void (*relocate)(void* from, void* to);
    void (*destroy)(void* stored);
  };

  template <class Stored, class Function>
  void store(Function&& function) {
    static constexpr Actions actions{
        [](void* stored) { (*static_cast<Stored*>(stored))(); },
        [](void* from, void* to) {
          ::new (to) Stored(std::move(*static_cast<Stored*>(from)));
          std::destroy_at(static_cast<Stored*>(from));
        },
        [](void* stored) { std::destroy_at(static_cast<Stored*>(stored)); },
    };
    ::new (storage_.data()) Stored(std::forward<Function>(function));
    actions_ = &actions;
  }

  const Actions* actions_ = nullptr;
  alignas(void*) std::array<std::byte, inline_capacity> storage_;
};

}  // namespace debrief::detail

#pragma GCC visibility pop

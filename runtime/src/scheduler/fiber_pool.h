#pragma once

#include <memory>
#include <vector>

#include "scheduler/fiber.h"

namespace debrief::detail {

/// Lets one thread suspend jobs. Every fiber runs the thread's loop, and a job runs on whichever fiber is
/// current. A job that suspends keeps that fiber, while the loop continues on a spare one. Only the owning
/// thread uses the pool.
class FiberPool {
 public:
  /// `loop(argument)` must end by calling `leave`.
  FiberPool(std::size_t stack_bytes, void (*loop)(void*), void* argument);

  /// Switches from the thread's own stack to the loop. Returns when the loop calls `leave`.
  void enter();
  void leave();

  /// Makes sure that `suspend` will find a spare fiber. Throws `std::bad_alloc`.
  void reserve();
  /// Moves the running fiber into `suspended`, and continues the loop on a spare. Returns once that fiber has
  /// been passed to `resume`.
  void suspend(std::unique_ptr<Fiber>& suspended);
  /// Called from the loop. Switches to `suspended`, and makes the running fiber a spare. Returns if and when
  /// a later `suspend` uses that spare.
  void resume(std::unique_ptr<Fiber> suspended);

  const Fiber& running() const { return *running_; }
  std::size_t suspended_count() const { return suspended_count_; }

 private:
  const std::size_t stack_bytes_;
  void (*const loop_)(void*);
  void* const argument_;
  Fiber* native_ = nullptr;  // The thread's own stack.
  std::unique_ptr<Fiber> running_;
  std::vector<std::unique_ptr<Fiber>> spares_;
  std::size_t suspended_count_ = 0;
};

}  // namespace debrief::detail

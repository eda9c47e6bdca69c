#pragma once

#include <memory>
#include <vector>

#include "scheduler/fiber.h"

namespace debrief::detail {

/// Lets one thread leave a job half done. Every fiber runs the thread's loop. A job runs on whichever is
/// current, and if it suspends it keeps that fiber, while the loop goes on in a spare one. Only the owning
/// thread uses the pool.
class FiberPool {
 public:
  /// `loop(argument)` must end by calling `leave`.
  FiberPool(std::size_t stack_bytes, void (*loop)(void*), void* argument);

  /// Runs the loop, and returns when it leaves.
  void enter();
  void leave();

  /// Makes sure that `suspend` will find a spare fiber. Throws `std::bad_alloc`.
  void reserve();
  /// Moves the running fiber into `keeper`, and returns when it has been given to `resume`.
  void suspend(std::unique_ptr<Fiber>& keeper);
  /// Called from the loop. Makes the running fiber a spare, and returns when that is next needed.
  void resume(std::unique_ptr<Fiber> suspended);

  const Fiber& running() const { return *running_; }
  std::size_t suspended_count() const { return suspended_count_; }

 private:
  const std::size_t stack_bytes_;
  void (*const loop_)(void*);
  void* const argument_;
  Fiber* native_ = nullptr;
  std::unique_ptr<Fiber> running_;
  std::vector<std::unique_ptr<Fiber>> spares_;
  std::size_t suspended_count_ = 0;
};

}  // namespace debrief::detail

#pragma once

#include "base/mapping.h"

namespace debrief::detail {

/// Reports stack overflows on the worker thread that holds this object: the task's name goes to stderr, and
/// then the process ends. Any other fault goes to the handler that the process had before.
class StackOverflowWatch {
 public:
  /// Only the first call in a process has an effect.
  static void install_handler();

  /// Makes `signal_stack` the thread's alternate signal stack, unless it has one already. The mapping must
  /// outlive this object.
  explicit StackOverflowWatch(const Mapping& signal_stack);
  StackOverflowWatch(const StackOverflowWatch&) = delete;
  StackOverflowWatch& operator=(const StackOverflowWatch&) = delete;
  ~StackOverflowWatch();

  /// Generous, since the program's own handler runs on this stack too.
  static constexpr std::size_t signal_stack_bytes = std::size_t{256} << 10U;

 private:
  bool has_set_stack_ = false;
};

}  // namespace debrief::detail

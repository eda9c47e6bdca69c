#pragma once

#include "base/mapping.h"

namespace debrief::detail {

/// While it exists on a worker's thread, overflowing a stack there writes the task's name to stderr before it
/// ends the process. Any other fault goes to the handler that the process had before.
class StackOverflowWatch {
 public:
  /// Only the first call in a process has an effect.
  static void install_handler();

  /// The handler runs on `signal_stack`, which outlives this object, unless the thread has such a stack
  /// already.
  explicit StackOverflowWatch(const Mapping& signal_stack);
  StackOverflowWatch(const StackOverflowWatch&) = delete;
  StackOverflowWatch& operator=(const StackOverflowWatch&) = delete;
  ~StackOverflowWatch();

  /// It is generous, since the program's own handler runs on it too.
  static constexpr std::size_t signal_stack_bytes = std::size_t{256} << 10U;

 private:
  bool has_set_stack_ = false;
};

}  // namespace debrief::detail

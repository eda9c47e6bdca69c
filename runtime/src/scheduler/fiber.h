#pragma once

#include <boost/context/detail/fcontext.hpp>

#include "base/mapping.h"

namespace debrief::detail {

/// A stack with its saved execution context. A fiber belongs to one thread. It must be destroyed without
/// being unwound, so this uses Boost.Context's bare switch and not its fiber class.
class Fiber {
 public:
  /// Stands for the calling thread's own stack.
  Fiber();
  /// The first switch to this fiber calls `entry(argument)`, which must never return.
  Fiber(std::size_t stack_bytes, void (*entry)(void*), void* argument);
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber();

  /// Suspends this fiber, which is the running one. Returns when another switches back to it.
  void switch_to(Fiber& next);

  const Mapping& stack() const { return stack_; }

 private:
  /// The C++ runtime's record of a thread's exceptions in flight, as the Itanium ABI lays it out.
  struct Exceptions {
    void* caught = nullptr;
    unsigned uncaught = 0;
  };

  static void start(boost::context::detail::transfer_t transfer);
  /// Completes a switch to this fiber, by saving the context of the fiber that was left.
  void arrive(boost::context::detail::fcontext_t origin);

  Mapping stack_;
  void (*entry_)(void*) = nullptr;
  void* argument_ = nullptr;
  boost::context::detail::fcontext_t context_ = nullptr;
  Fiber* previous_ = nullptr;  // The fiber that last switched to this one.
  Exceptions exceptions_;

  struct {
    const void* stack_bottom = nullptr;
    std::size_t stack_size = 0;
    void* state = nullptr;
  } sanitizer_;
};

}  // namespace debrief::detail

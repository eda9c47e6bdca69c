#pragma once

#include <version>

namespace debrief::detail {

/// A type that is never thrown. A `catch` clause for it matches nothing. But when an exception is tested
/// against the clause, the stack at the throw is saved in the current `TaskActivation`, if the task wants a
/// backtrace.
///
/// The C++ runtime looks for a handler before it unwinds anything, and libstdc++ tests each handler by
/// calling a virtual function of its `type_info`. By supplying that object we see every throw with its stack
/// intact, without interposing on `__cxa_throw` and at no cost to code that does not throw.
struct ThrowWatch {
#if defined(__GLIBCXX__)
  // Never defined, which keeps the compiler from emitting a type_info of its own.
  virtual ~ThrowWatch();
#endif
};

}  // namespace debrief::detail

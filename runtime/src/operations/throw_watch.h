#pragma once

#include <version>

namespace debrief::detail {

/// A type that is never thrown. A handler for it matches nothing, but records the stack of whatever exception
/// gets that far in the current `Activation`, if the task wants a backtrace.
///
/// The C++ runtime looks for a handler before it unwinds anything, and libstdc++ puts the question to a
/// virtual function of the handler's `type_info`. Supplying that object ourselves sees any throw in place,
/// without interposing on `__cxa_throw` and at no cost to code that does not throw.
struct ThrowWatch {
#if defined(__GLIBCXX__)
  // Never defined, which keeps the compiler from emitting a type_info of its own.
  virtual ~ThrowWatch();
#endif
};

}  // namespace debrief::detail

#include "host/callers.h"

#include <sys/auxv.h>
#include <unwind.h>

namespace debrief::openmp {

const void* caller_of(const Module& module) {
  struct Search {
    const Module& module;
    bool has_entered = false;
    const void* caller = nullptr;
  } search{module};
  const auto visit = [](_Unwind_Context* frame, void* data) {
    auto& own = *static_cast<Search*>(data);
    const auto* address =
        reinterpret_cast<const void*>(_Unwind_GetIP(frame));  // NOLINT(performance-no-int-to-ptr)
    const bool is_inside = own.module.contains(address);
    if (own.has_entered && !is_inside) own.caller = address;
    own.has_entered = own.has_entered || is_inside;
    return own.caller != nullptr ? _URC_END_OF_STACK : _URC_NO_REASON;
  };
  _Unwind_Backtrace(visit, &search);
  return search.caller;
}

// When the loader starts a program, it holds no lock, and no module has called it.
bool is_inside_loader() {
  const Module loader =
      module_at(reinterpret_cast<const void*>(getauxval(AT_BASE)));  // NOLINT(performance-no-int-to-ptr)
  return module_at(caller_of(loader)).path != nullptr;
}

}  // namespace debrief::openmp

#include "scheduler/activation.h"
#include <debrief/profiling/host/text.h>
#include <cstdlib>
#include "base/profiler.h"

namespace debrief::detail {

void Activation::end_forked_child() {
  warn("a process that was forked in a task or a callback has returned from it; it should call exec or exit");
  std::_Exit(EXIT_FAILURE);
}

}  // namespace debrief::detail

// What the calling thread's stack says. Each walk takes a few microseconds.
#pragma once

#include "modules.h"

namespace debrief::openmp {

/// Whether the thread runs a constructor or a destructor for `dlopen` or `dlclose`. It then holds a lock that
/// a new thread needs in order to use Debrief, so a team that waited for such a thread would never end.
bool is_inside_loader();

/// The return address of the innermost call into `module`, or null.
const void* caller_of(const Module& module);

}  // namespace debrief::openmp

// Explicit tasks under libgomp, which tells nobody when it runs one. So each gets a body of ours, and its
// data a header.
#pragma once

#include "host/thread.h"
#include "observer.h"

namespace debrief::openmp {

/// These do what the `Observer`'s members of the same names say, for a `frame` that is running.
void observe_task(Thread& thread, Frame& frame, const TaskCall& call,
                  FunctionRef<void(const TaskCode&)> real);
void observe_taskloop(Thread& thread, Frame& frame, const TaskloopCall& call,
                      FunctionRef<void(const TaskCode&)> real);
void observe_fulfill(std::uintptr_t event);

/// Reads libgomp's array of dependences. Without memory the result is empty.
Dependences read_dependences(void* const* depend, Session& session);

}  // namespace debrief::openmp

// The front end for runtimes that have the OpenMP tools interface, such as LLVM's.
#pragma once

namespace debrief::openmp {

/// What `ompt_start_tool` returns.
void* ompt_tool();

}  // namespace debrief::openmp

// The whole of Debrief: the runtime and the profiling library.
#pragma once

#include <debrief/profiling.h>
#include <debrief/runtime/accessor.h>
#include <debrief/runtime/barrier.h>
#include <debrief/runtime/faults.h>
#include <debrief/runtime/gpu.h>
#include <debrief/runtime/runtime.h>
#include <debrief/runtime/subgraph.h>
#include <debrief/runtime/this_task.h>
#include <debrief/runtime/transfer.h>

/// @file
/// The one header that most programs need: the runtime and the profiling library.
///
///     Runtime runtime(argc, argv);
///     auto print = runtime.register_callback("print", [](const ProfilingResponse& r) { std::cout << r; });
///
///     ProfilingRequestSet requests;
///     requests.add_request(runtime.utility(), print)
///         .add_measurement<ProfilingMeasurements::OperationTimeline>();
///
///     runtime.cpus().spawn("solve", [] { solve(); }, {.requests = requests});
///     runtime.drain();  // The task has finished, and `print` has been given its timeline.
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

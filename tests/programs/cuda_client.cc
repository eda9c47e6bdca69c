// Runs a chain of timed tasks on the GPU of the job's last node, and counts their kinds of timeline.
#include <debrief/cuda.h>
#include <debrief/debrief.h>

#include <iostream>

#include "gpu/cuda_launches.h"

using namespace debrief;
using ProfilingMeasurements::OperationTimelineGPU;

int main(int argc, char** argv) try {
  Runtime runtime(argc, argv, {.cpus = 1, .gpus = 1});
  const bool is_cuda = runtime.gpu_info(0).api == GpuApi::CUDA;
  const auto step = runtime.register_task<long>("step", [is_cuda](long nanoseconds) {
    if (is_cuda) launch_spin(cuda_stream(), nanoseconds);
  });
  int exact = 0;
  int loose = 0;
  const Callback count = runtime.register_callback("count", [&](const ProfilingResponse& response) {
    ++(response.at<OperationTimelineGPU>().is_loose ? loose : exact);
  });
  std::cout << "node " + std::to_string(runtime.node()) + " has device " +
                   std::to_string(runtime.gpu_info(0).ordinal) + '\n'
            << std::flush;
  if (runtime.node() != 0) return runtime.shutdown();

  ProfilingRequestSet requests;
  requests.add_request(runtime.utility(), count).add_measurement<OperationTimelineGPU>();
  Event last;
  for (int i = 0; i < 8; ++i)
    last = runtime.nodes().back().gpus.spawn(step, 20'000'000, {.requests = requests, .after = last});
  runtime.drain();
  std::cout << (is_cuda ? "CUDA: " : "OpenCL: ") << exact << " exact, " << loose << " loose\n";
  return runtime.shutdown();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

// Smooths signals on a GPU through OpenCL, and prints the device's own times for each kernel and copy.
#include <debrief/debrief.h>
#include <debrief/opencl.h>

#include <iostream>
#include <map>

#include "common/arguments.h"
#include "common/times.h"

using namespace debrief;
using namespace debrief::ProfilingMeasurements;

namespace {

// The signal wraps around at its ends.
constexpr const char* source = R"(
  kernel void smooth(global const float* from, global float* to) {
    const size_t i = get_global_id(0), n = get_global_size(0);
    to[i] = (from[(i + n - 1) % n] + 2 * from[i] + from[(i + 1) % n]) / 4;
  })";

using Kernel = std::unique_ptr<_cl_kernel, decltype(&clReleaseKernel)>;

Kernel build_kernel(Processor gpu) {
  const char* text = source;
  cl_program program = clCreateProgramWithSource(opencl::context(gpu), 1, &text, nullptr, nullptr);
  const cl_int built = clBuildProgram(program, 0, nullptr, "", nullptr, nullptr);
  Kernel kernel(clCreateKernel(program, "smooth", nullptr), clReleaseKernel);
  clReleaseProgram(program);
  if (!kernel)
    throw std::runtime_error("the kernel could not be built: OpenCL error " + std::to_string(built));
  return kernel;
}

struct Summary {
  void add(const ProfilingResponse& response) {
    const auto host = response.get<OperationTimeline>().value_or(OperationTimeline());
    const auto listed = response.get<OperationGpuActivities>().value_or(OperationGpuActivities());
    for (const auto& activity : listed.activities)
      times[activity.name].push_back(activity.run_time().value_or(Duration()));
    clock_error = std::max(clock_error, listed.clock_error);
    if (!response.has_measurement<OperationProcessorUsage>()) return;
    if (const auto time = host.run_time()) times["a task's host code"].push_back(*time);
    if (const auto time = response.get<OperationTimelineGPU>().value_or(OperationTimelineGPU()).run_time())
      times["a task's device work"].push_back(*time);
  }

  std::map<std::string, std::vector<Duration>> times;
  Duration clock_error{};
};

/// Launches the smoothing of `signal` in place, with an even number of passes.
Event smooth(Runtime& runtime, cl_kernel kernel, RegionInstance signal, int passes,
             const ProfilingRequestSet& requests) {
  const InstanceLayout layout = signal.layout();
  const RegionInstance data = runtime.gpu_memory(0).create_instance("signal", layout);
  const RegionInstance spare = runtime.gpu_memory(0).create_instance("spare", layout);
  const Event arrived =
      Transfer(layout.bounds)
          .copy({signal, 0}, {data, 0})
          .launch("in", {.requests = requests, .after = Event::merge({data.ready(), spare.ready()})});
  const Event smoothed =
      runtime.gpu(0).spawn("smooth",
                           [=, size = layout.bounds.volume()] {
                             std::array buffers{opencl::buffer(data), opencl::buffer(spare)};
                             for (int pass = 0; pass < passes; ++pass) {
                               for (cl_uint i = 0; i < 2; ++i)
                                 clSetKernelArg(kernel, i, sizeof(void*), &buffers.at(i));
                               opencl::launch(kernel, {size});
                               std::swap(buffers[0], buffers[1]);
                             }
                           },
                           {.requests = requests, .after = arrived});
  const Event back = Transfer(layout.bounds)
                         .copy({data, 0}, {signal, 0})
                         .launch("out", {.requests = requests, .after = smoothed});
  for (const RegionInstance instance : {data, spare}) instance.destroy(Event::merge_ignoring_faults({back}));
  return back;
}

}  // namespace

int main(int argc, char** argv) try {
  Runtime runtime(argc, argv, {.gpus = 1, .gpu_api = GpuApi::OPENCL});
  Coordinate size = 1 << 20;
  int count = 16;
  Arguments arguments("Smooths signals on an OpenCL device, and reports the time of each kernel and copy.");
  arguments.add_number("--size", size, 32, 1 << 20, "Samples in each signal");
  arguments.add_number("--signals", count, 1, 32, "Signals");
  if (const auto code = arguments.parse(argc, argv)) return *code;

  const Kernel kernel = build_kernel(runtime.gpu(0));
  Summary summary;
  const Callback callback =
      runtime.register_callback("summary", [&](const ProfilingResponse& response) { summary.add(response); });
  ProfilingRequestSet requests;
  requests.add_request(runtime.utility(), callback)
      .add_measurement<OperationTimeline, OperationProcessorUsage, OperationTimelineGPU,
                       OperationGpuActivities>();

  // Eight passes spread a spike of 4^8 into a row of Pascal's triangle, whose middle is 12870.
  std::vector<RegionInstance> signals;
  for (int i = 0; i < count; ++i) {
    const RegionInstance signal = signals.emplace_back(
        runtime.memory().create_instance("signal", {Rect::of_size(size), {Field::of<float>(0)}}));
    const AffineAccessor<float> samples(signal, 0);
    std::fill_n(&samples[0], size, 0.0F);
    samples[i] = 65536;
    smooth(runtime, kernel.get(), signal, 8, requests);
  }
  runtime.drain();
  int right = 0;
  for (int i = 0; i < count; ++i) right += AffineAccessor<float>(signals[i], 0)[i] == 12870 ? 1 : 0;

  fmt::print("{} of {} signals are right, on {}\n{:22}{:>6}{:>11}{:>10}\n", right, count,
             runtime.gpu_info(0).name, "", "count", "median", "p99");
  for (const auto& [name, times] : summary.times)
    fmt::print("{:22}{:>6}{}\n", name, times.size(), spread(times));
  fmt::print("The device's times are within {} of the host's.\n", readable(summary.clock_error));
  return right == count ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "debrief-gpu: " << error.what() << '\n';
  return 1;
}

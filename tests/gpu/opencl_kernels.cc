#include <debrief/opencl.h>

#include <future>

#include "gpu/kernels.h"

namespace {

constexpr const char* source = R"(
  kernel void add(global char* bytes, ulong offset, long stride, int amount) {
    *(global int*)(bytes + offset + get_global_id(0) * stride) += amount;
  }
  kernel void spin(global char* result, ulong turns) {
    uint state = 1;
    for (ulong i = 0; i < turns; ++i) state = (state ^ (state >> 7)) * 2654435761u;
    *result = state;
  })";

template <class... Ts>
void set_arguments(cl_kernel kernel, const Ts&... values) {
  cl_uint position = 0;
  (clSetKernelArg(kernel, position++, sizeof(Ts), &values), ...);  // NOLINT(bugprone-sizeof-expression)
}

Duration length_of(cl_event event) {
  cl_ulong start = 0;
  cl_ulong end = 0;
  clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, nullptr);
  clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, nullptr);
  return Duration(end - start);
}

}  // namespace

GpuApi tested_api() { return GpuApi::OPENCL; }

struct Kernels::State {
  cl_int enqueue_spin(cl_command_queue queue, Duration time, cl_event* after, cl_event* event) const {
    const std::size_t one = 1;
    set_arguments(spin, opencl::buffer(scratch),
                  static_cast<cl_ulong>(static_cast<double>(time.count()) * turns_per_nanosecond));
    return clEnqueueNDRangeKernel(queue, spin, 1, nullptr, &one, &one, after != nullptr ? 1 : 0, after,
                                  event);
  }

  RegionInstance scratch;
  cl_program program = nullptr;
  cl_kernel add = nullptr;
  cl_kernel spin = nullptr;
  cl_event gate = nullptr;
  std::atomic<cl_int> gate_status = CL_COMPLETE;
  cl_event last_spin = nullptr;
  double turns_per_nanosecond = 0.1;
};

Kernels::Kernels(Runtime& runtime) : state_(std::make_unique<State>()) {
  cl_context context = opencl::context(runtime.gpu(0));
  const char* text = source;
  state_->program = clCreateProgramWithSource(context, 1, &text, nullptr, nullptr);
  REQUIRE(clBuildProgram(state_->program, 0, nullptr, "", nullptr, nullptr) == CL_SUCCESS);
  state_->add = clCreateKernel(state_->program, "add", nullptr);
  state_->spin = clCreateKernel(state_->program, "spin", nullptr);
  state_->gate = clCreateUserEvent(context, nullptr);
  state_->scratch = runtime.gpu_memory(0).create_instance("scratch", {Rect::of_size(1), {Field::of<int>(0)}});

  Collector collector(runtime);
  for (int round = 0; round < 2; ++round)
    runtime.gpu(0)
        .spawn("warm up", [this] { spin(5ms); }, {.requests = collector.requests<OperationTimelineGPU>()})
        .wait();
  state_->turns_per_nanosecond *= std::chrono::duration<double>(5ms) / reference_time();
}

Kernels::~Kernels() {
  open_gate();
  for (cl_event event : {state_->gate, state_->last_spin}) clReleaseEvent(event);
  for (cl_kernel kernel : {state_->add, state_->spin}) clReleaseKernel(kernel);
  clReleaseProgram(state_->program);
}

void Kernels::add(RegionInstance instance, FieldID field, int amount) {
  const GpuField where = gpu_field(instance, field);
  set_arguments(state_->add, opencl::buffer(instance), cl_ulong{where.offset}, cl_long{where.strides.x},
                amount);
  opencl::launch(state_->add, {where.bounds.volume()}, {1});
}

void Kernels::spin(Duration time) {
  opencl::enqueue("spin", [&](cl_command_queue queue, cl_event* event) {
    const cl_int result = state_->enqueue_spin(queue, time, nullptr, event);
    if (state_->last_spin != nullptr) clReleaseEvent(state_->last_spin);
    clRetainEvent(state_->last_spin = *event);
    return result;
  });
}

void Kernels::spin_unseen(Duration time) {
  clReleaseEvent(state_->last_spin);
  state_->enqueue_spin(opencl::queue(), time, nullptr, &state_->last_spin);
}

Duration Kernels::reference_time() { return length_of(state_->last_spin); }

void Kernels::wait_at_gate() {
  opencl::enqueue("gated", [&](cl_command_queue queue, cl_event* event) {
    return state_->enqueue_spin(queue, {}, &state_->gate, event);
  });
}

void Kernels::open_gate() { clSetUserEventStatus(state_->gate, state_->gate_status); }

std::string Kernels::fail_at_gate() {
  state_->gate_status = CL_OUT_OF_RESOURCES;
  wait_at_gate();
  return "\"gated\" failed with ";
}

TEST_CASE("a command that OpenCL refuses ends the task with the driver's code") {
  SKIP_IF(lack_of_gpus());
  OnGpu gpu;
  gpu.spawn([] {
    opencl::enqueue("bad", [](cl_command_queue queue, cl_event* event) {
      return clEnqueueMarkerWithWaitList(queue, 1, nullptr, event);
    });
  });
  const OperationStatus status = gpu.collector.only().get<OperationStatus>().value();
  CHECK((status.result == OperationStatus::TERMINATED_EARLY && status.error_code == Faults::ERROR_DEVICE));
  CHECK_THAT(text_of(status), mentions("CL_INVALID_EVENT_WAIT_LIST"));
}

TEST_CASE("OpenCL's calls are refused outside a GPU task, and a command must pass its event on") {
  SKIP_IF(lack_of_gpus());
  OnGpu gpu;
  CHECK_REFUSED(opencl::queue(), UsageError, "task on a GPU processor");
  CHECK_REFUSED(opencl::context(gpu.runtime.cpu(0)), UsageError, "cpu 0 is not a GPU");
  gpu.spawn([] { opencl::enqueue("idle", [](cl_command_queue, cl_event*) { return CL_SUCCESS; }); });
  CHECK_THAT(text_of(*gpu.collector.only().get<OperationStatus>()), mentions("did not pass its event"));
}

TEST_CASE("commands that were seen stay listed beside ones that were not") {
  SKIP_IF(lack_of_gpus());
  OnGpu gpu;
  gpu.spawn([&] {
    gpu.kernels.spin(1ms);
    gpu.kernels.spin_unseen(5ms);
  });
  const OwnedProfilingResponse response = gpu.collector.only();
  const OperationGpuActivities listed = response.get<OperationGpuActivities>().value();
  const OperationTimelineGPU timeline = response.get<OperationTimelineGPU>().value();
  CHECK((listed.is_partial && timeline.is_loose));
  REQUIRE(listed.activities.size() == 1);
  CHECK(timeline.run_time() >= *listed.activities[0].run_time() + gpu.kernels.reference_time());
}

TEST_CASE("a task is refused the buffer of another GPU") {
  SKIP_IF(lack_of_gpus(2));
  OnGpu gpu(gpu_config(2));
  const RegionInstance far =
      gpu.runtime.gpu_memory(1).create_instance("far", {Rect::of_size(1), {Field::of<int>(0)}});
  gpu.spawn([&] { gpu.kernels.add(far, 0, 1); });
  CHECK_THAT(text_of(*gpu.collector.only().get<OperationStatus>()), mentions("gpu 0 cannot reach"));
}

TEST_CASE("a processor that is full goes on when any of its work ends, and not only the last") {
  SKIP_IF(lack_of_gpus());
  OnGpu gpu;
  const Processor processor = gpu.runtime.gpu(0);
  cl_event late = clCreateUserEvent(opencl::context(processor), nullptr);
  std::latch full(1);
  for (int i = 1; i < limits::gpu_queues; ++i) processor.spawn("short", [&] { gpu.kernels.wait_at_gate(); });
  const Event last = processor.spawn("long", [&] {
    opencl::enqueue("late", [&](cl_command_queue queue, cl_event* event) {
      return clEnqueueMarkerWithWaitList(queue, 1, &late, event);
    });
    full.count_down();
  });
  processor.spawn("release", [&] { clSetUserEventStatus(late, CL_COMPLETE); });
  full.wait();
  gpu.kernels.open_gate();
  CHECK(last.wait_faultaware() == WaitResult::TRIGGERED);
  clReleaseEvent(late);
}

// For one API only, since the report takes five seconds.
TEST_CASE("an early body that blocks its processor until its own precondition ends is named on stderr") {
  SKIP_IF(lack_of_gpus());
  const CapturedStderr errors;
  OnGpu gpu;
  std::promise<void> may_go_on;
  std::latch has_started(1);
  const Event first = gpu.runtime.gpu(0).spawn("first", [&] { gpu.kernels.wait_at_gate(); });
  gpu.runtime.gpu(0).spawn("blocks",
                           [&] {
                             has_started.count_down();
                             may_go_on.get_future().wait();
                           },
                           {.after = first});
  has_started.wait();
  gpu.kernels.open_gate();
  const std::future<void> waiter = std::async(std::launch::async, [=] { first.wait(); });
  for (int second = 0; second < 60 && errors.lines() == 0; ++second) waiter.wait_for(1s);
  may_go_on.set_value();
  waiter.wait();
  CHECK_THAT(errors.text(), mentions("must call this_task::wait_for_gpu() before it blocks"));
}

#include <debrief/opencl.h>

#include <algorithm>
#include <array>
#include <limits>
#include <stdexcept>

#include "api.h"

// It has a name because the states below, which a header declares, hold its types.
namespace plain_opencl {

// OpenCL has no clock that a kernel can read, so `spin` counts turns.
constexpr const char* source = R"(
  kernel void nothing() {}
  kernel void spin(long turns, global uint* result) {
    uint state = 1;
    for (long i = 0; i < turns; ++i) state = (state ^ (state >> 7)) * 2654435761u;
    if (state == 0) *result = state;  // Never so, but the compiler cannot tell.
  })";

void check(cl_int result) {
  if (result != CL_SUCCESS) throw std::runtime_error("OpenCL error " + std::to_string(result));
}

template <auto Release>
struct Releaser {
  void operator()(auto* handle) const { Release(handle); }
};
template <class Handle, auto Release>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Releaser<Release>>;
using OwnedBuffer = Owned<cl_mem, clReleaseMemObject>;
using OwnedEvent = Owned<cl_event, clReleaseEvent>;
using OwnedQueue = Owned<cl_command_queue, clReleaseCommandQueue>;

/// Calls a function whose last parameter receives its error code.
template <class Function, class... Args>
auto create(Function function, Args... args) {
  cl_int result = CL_SUCCESS;
  auto* const made = function(args..., &result);
  check(result);
  return made;
}

cl_device_id find_device(std::string_view name) {
  std::array<cl_platform_id, 16> platforms{};
  check(clGetPlatformIDs(platforms.size(), platforms.data(), nullptr));
  for (cl_platform_id platform : platforms) {
    std::array<cl_device_id, 64> devices{};
    if (platform != nullptr)
      clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, devices.size(), devices.data(), nullptr);
    for (cl_device_id device : devices) {
      std::array<char, 1024> text{};
      if (device == nullptr) break;
      check(clGetDeviceInfo(device, CL_DEVICE_NAME, text.size(), text.data(), nullptr));
      if (std::string_view(text.data()).starts_with(name)) return device;
    }
  }
  throw std::runtime_error("OpenCL has no device named " + std::string(name));
}

double nanoseconds_of(cl_event event) {
  cl_ulong start = 0;
  cl_ulong end = 0;
  check(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, nullptr));
  check(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, nullptr));
  return static_cast<double>(end - start);
}

class Program {
 public:
  explicit Program(cl_context context)
      : result_(create(clCreateBuffer, context, CL_MEM_WRITE_ONLY, sizeof(cl_uint), nullptr)) {
    const char* text = source;
    const Owned<cl_program, clReleaseProgram> program(
        create(clCreateProgramWithSource, context, 1, &text, nullptr));
    check(clBuildProgram(program.get(), 0, nullptr, "", nullptr, nullptr));
    nothing_.reset(create(clCreateKernel, program.get(), "nothing"));
    spin_.reset(create(clCreateKernel, program.get(), "spin"));
    cl_mem result = result_.get();
    check(clSetKernelArg(spin_.get(), 1, sizeof(void*), &result));
  }

  cl_int enqueue(cl_command_queue queue, cl_long turns, cl_event* event) {
    const std::size_t one = 1;
    if (turns != 0) check(clSetKernelArg(spin_.get(), 0, sizeof turns, &turns));
    return clEnqueueNDRangeKernel(queue, (turns == 0 ? nothing_ : spin_).get(), 1, nullptr, &one, &one, 0,
                                  nullptr, event);
  }

 private:
  OwnedBuffer result_;
  Owned<cl_kernel, clReleaseKernel> nothing_;
  Owned<cl_kernel, clReleaseKernel> spin_;
};

}  // namespace plain_opencl

using namespace plain_opencl;

ApiDescription describe_api() {
  return {debrief::GpuApi::OPENCL, "debrief-bench-opencl",
          "The baseline is plain OpenCL on one queue, with a mapped host buffer, and clEnqueueFillBuffer.\n"
          "A kernel cannot read a clock, so its own count is taken from its event's profiling times."};
}

struct PlainQueue::State {
  explicit State(cl_device_id chosen)
      : device(chosen),
        context(create(clCreateContext, nullptr, 1, &device, nullptr, nullptr)),
        queue(create(clCreateCommandQueue, context.get(), device, 0)),
        program(context.get()) {}

  cl_device_id device;
  Owned<cl_context, clReleaseContext> context;
  OwnedQueue queue;
  Program program;
  OwnedBuffer pinned;
  OwnedBuffer on_device;
  void* host = nullptr;  // Where `pinned` is mapped.
  std::size_t bytes = 0;
};

PlainQueue::PlainQueue(std::string_view device) : state_(std::make_unique<State>(find_device(device))) {}

PlainQueue::~PlainQueue() {
  if (state_->host != nullptr)
    clEnqueueUnmapMemObject(state_->queue.get(), state_->pinned.get(), state_->host, 0, nullptr, nullptr);
  clFinish(state_->queue.get());
}

double PlainQueue::turns_per_nanosecond() {
  constexpr Turns turns = 1'000'000;
  const OwnedQueue queue(
      create(clCreateCommandQueue, state_->context.get(), state_->device, CL_QUEUE_PROFILING_ENABLE));
  double least = std::numeric_limits<double>::max();
  for (int i = 0; i < 10; ++i) {
    cl_event event = nullptr;
    check(state_->program.enqueue(queue.get(), turns, &event));
    const OwnedEvent owned(event);
    check(clFinish(queue.get()));
    least = std::min(least, nanoseconds_of(event));
  }
  return turns / least;
}

void PlainQueue::launch(Turns turns) { check(state_->program.enqueue(state_->queue.get(), turns, nullptr)); }

void PlainQueue::finish() { check(clFinish(state_->queue.get())); }

std::span<double> PlainQueue::allocate(std::size_t count) {
  State& state = *state_;
  state.bytes = count * sizeof(double);
  state.on_device.reset(create(clCreateBuffer, state.context.get(), CL_MEM_READ_WRITE, state.bytes, nullptr));
  // OpenCL has no call that pins memory, but drivers pin a buffer that is allocated like this.
  state.pinned.reset(
      create(clCreateBuffer, state.context.get(), CL_MEM_ALLOC_HOST_PTR, state.bytes, nullptr));
  state.host = create(clEnqueueMapBuffer, state.queue.get(), state.pinned.get(), CL_TRUE,
                      CL_MAP_READ | CL_MAP_WRITE, 0, state.bytes, 0, nullptr, nullptr);
  return {static_cast<double*>(state.host), count};
}

void PlainQueue::copy_to_device() {
  check(clEnqueueWriteBuffer(state_->queue.get(), state_->on_device.get(), CL_FALSE, 0, state_->bytes,
                             state_->host, 0, nullptr, nullptr));
}

void PlainQueue::copy_to_host() {
  check(clEnqueueReadBuffer(state_->queue.get(), state_->on_device.get(), CL_FALSE, 0, state_->bytes,
                            state_->host, 0, nullptr, nullptr));
}

double PlainQueue::fill(double value) {
  check(clEnqueueFillBuffer(state_->queue.get(), state_->on_device.get(), &value, sizeof value, 0,
                            state_->bytes, 0, nullptr, nullptr));
  return value;
}

struct TaskKernels::State {
  Program program;
  OwnedEvent counted{};
};

TaskKernels::TaskKernels(debrief::Processor gpu)
    : state_(std::make_unique<State>(State{Program(debrief::opencl::context(gpu))})) {}

TaskKernels::~TaskKernels() = default;

void TaskKernels::launch(Turns turns) {
  debrief::opencl::enqueue("kernel", [&](cl_command_queue queue, cl_event* event) {
    return state_->program.enqueue(queue, turns, event);
  });
}

void TaskKernels::launch_counted(Turns turns) {
  debrief::opencl::enqueue("kernel", [&](cl_command_queue queue, cl_event* event) {
    const cl_int result = state_->program.enqueue(queue, turns, event);
    if (result != CL_SUCCESS) return result;
    state_->counted.reset(*event);
    return clRetainEvent(*event);
  });
}

double TaskKernels::own_count() { return nanoseconds_of(state_->counted.get()); }

#include <debrief/cuda.h>

#include <stdexcept>

#include "api.h"
#include "kernels.h"

namespace {

void check(cudaError_t result) {
  if (result != cudaSuccess) throw std::runtime_error(std::string("CUDA: ") + cudaGetErrorString(result));
}

void launch_on(cudaStream_t stream, Turns turns, long long* took = nullptr) {
  if (turns == 0) {
    launch_nothing(stream);
  } else {
    launch_spin(stream, turns, took);
  }
  check(cudaGetLastError());
}

using Allocation = std::unique_ptr<void, cudaError_t (*)(void*)>;

Allocation allocate_pinned(std::size_t bytes) {
  void* address = nullptr;
  check(cudaMallocHost(&address, bytes));
  return {address, cudaFreeHost};
}

}  // namespace

ApiDescription describe_api() {
  return {debrief::GpuApi::CUDA, "debrief-bench-cuda",
          "The baseline is plain CUDA on one stream, with pinned memory. Both fills are beside a memset.\n"
          "A kernel's own count is that of the device's global timer, read inside the kernel."};
}

struct PlainQueue::State {
  cudaStream_t stream = nullptr;
  Allocation host{nullptr, cudaFreeHost};
  Allocation device{nullptr, cudaFree};
  std::size_t bytes = 0;
};

PlainQueue::PlainQueue(std::string_view /*device*/) : state_(std::make_unique<State>()) {
  check(cudaStreamCreateWithFlags(&state_->stream, cudaStreamNonBlocking));
}

PlainQueue::~PlainQueue() { cudaStreamDestroy(state_->stream); }

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): other APIs must measure it.
double PlainQueue::turns_per_nanosecond() { return 1; }

void PlainQueue::launch(Turns turns) { launch_on(state_->stream, turns); }

void PlainQueue::finish() { check(cudaStreamSynchronize(state_->stream)); }

std::span<double> PlainQueue::allocate(std::size_t count) {
  state_->bytes = count * sizeof(double);
  state_->host = allocate_pinned(state_->bytes);
  void* address = nullptr;
  check(cudaMalloc(&address, state_->bytes));
  state_->device.reset(address);
  return {static_cast<double*>(state_->host.get()), count};
}

void PlainQueue::copy_to_device() {
  check(cudaMemcpyAsync(state_->device.get(), state_->host.get(), state_->bytes, cudaMemcpyHostToDevice,
                        state_->stream));
}

void PlainQueue::copy_to_host() {
  check(cudaMemcpyAsync(state_->host.get(), state_->device.get(), state_->bytes, cudaMemcpyDeviceToHost,
                        state_->stream));
}

double PlainQueue::fill(double /*value*/) {
  check(cudaMemsetAsync(state_->device.get(), 0, state_->bytes, state_->stream));
  return 0;
}

struct TaskKernels::State {
  Allocation took{nullptr, cudaFreeHost};
};

TaskKernels::TaskKernels(debrief::Processor /*gpu*/) : state_(std::make_unique<State>()) {}

TaskKernels::~TaskKernels() = default;

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): other APIs keep their kernels in the state.
void TaskKernels::launch(Turns turns) { launch_on(debrief::cuda_stream(), turns); }

void TaskKernels::launch_counted(Turns turns) {
  if (!state_->took) state_->took = allocate_pinned(sizeof(long long));
  auto* const took = static_cast<long long*>(state_->took.get());
  *took = 0;
  launch_on(debrief::cuda_stream(), turns, took);
}

double TaskKernels::own_count() { return static_cast<double>(*static_cast<long long*>(state_->took.get())); }

#include <debrief/cuda.h>

#include "gpu/cuda_launches.h"
#include "gpu/kernels.h"

GpuApi tested_api() { return GpuApi::CUDA; }

struct Kernels::State {
  // In pinned memory, which the device reads and writes.
  int* gate = nullptr;
  long long* last_spin = nullptr;
};

// CUDA loads a kernel at its first launch, and that waits for all the device's work, a gated one too.
Kernels::Kernels(Runtime& runtime) : state_(std::make_unique<State>()) {
  REQUIRE(cudaMallocHost(reinterpret_cast<void**>(&state_->last_spin), sizeof(long long)) == cudaSuccess);
  REQUIRE(cudaMallocHost(reinterpret_cast<void**>(&state_->gate), sizeof(int)) == cudaSuccess);
  const RegionInstance scratch =
      runtime.gpu_memory(0).create_instance("scratch", {Rect::of_size(1), {Field::of<int>(0)}});
  open_gate();
  Collector collector(runtime);
  runtime.gpu(0)
      .spawn("warm up",
             [&] {
               add(scratch, 0, 1);
               spin(1ms);
               wait_at_gate();
             },
             {.requests = collector.requests<OperationTimelineGPU>()})
      .wait();
  *state_->gate = 0;
}

Kernels::~Kernels() {
  cudaFreeHost(state_->last_spin);
  cudaFreeHost(state_->gate);
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): OpenCL's needs the state.
void Kernels::add(RegionInstance instance, FieldID field, int amount) {
  const GpuField where = gpu_field(instance, field);
  launch_add(cuda_stream(), cuda_pointer<int>(instance, field), where.strides.x, where.bounds.volume(),
             amount);
}

void Kernels::spin(Duration time) { launch_spin(cuda_stream(), time.count(), state_->last_spin); }

void Kernels::spin_unseen(Duration time) { spin(time); }

Duration Kernels::reference_time() { return Duration(*state_->last_spin); }

void Kernels::wait_at_gate() { launch_gated(cuda_stream(), state_->gate, false); }

void Kernels::open_gate() { std::atomic_ref(*state_->gate) = 1; }

std::string Kernels::fail_at_gate() {
  launch_gated(cuda_stream(), state_->gate, true);
  return "CUDA_ERROR_";
}

TEST_CASE("a build with CUDA works with or without a driver, and says why it has no device") {
  const GpuSearch found = find_gpus(GpuApi::CUDA);
  CHECK(found.gpus.empty() == (found.obstacles.size() == 1));
  if (found.gpus.empty()) {
    CHECK_THAT(found.obstacles.at(0), !mentions("this build"));
    CHECK_REFUSED(Runtime(gpu_config()), UsageError, found.obstacles.at(0));
  }
  const Runtime runtime({.cpus = 1});
  CHECK(runtime.cpus().spawn("answer", [] { return 42; }).get() == 42);
  CHECK_REFUSED(cuda_stream(), UsageError, "task on a GPU processor");
}

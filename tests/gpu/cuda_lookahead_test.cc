// A body that starts before its predecessor's work has ended must not be able to tell.
#include "gpu/cuda_fixture.h"

TEST_CASE("a body that starts early has its work on any stream ordered after its predecessor's") {
  SKIP_IF(lack_of_gpus());
  enum Route { DEFAULT_STREAM, LIBRARY_STREAM, BLOCKING_COPY };
  const Route route = GENERATE(DEFAULT_STREAM, LIBRARY_STREAM, BLOCKING_COPY);
  CAPTURE(route);
  const ScopedVariable lookahead("DEBRIEF_GPU_LOOKAHEAD", "on");
  OnCuda gpu;
  const CudaInt data(CudaInt::DEVICE);
  // Loading the kernel later would wait for the gated one, and so hide a lack of order.
  launch_copy(nullptr, gpu.value.address(), data.address());
  REQUIRE(cudaDeviceSynchronize() == cudaSuccess);
  std::binary_semaphore has_started(0);
  const Event first = gpu.runtime.gpu(0).spawn("first", [&] {
    gpu.wait_at_gate(cuda_stream());
    data.add(cuda_stream(), 1);
  });
  int seen = 0;
  const auto read = [&] {
    has_started.release();
    if (route == BLOCKING_COPY) {
      cudaMemcpy(&seen, data.address(), sizeof seen, cudaMemcpyDeviceToHost);
    } else {
      launch_copy(route == LIBRARY_STREAM ? gpu.library.handle : nullptr, gpu.value.address(),
                  data.address());
    }
  };
  const Event second = gpu.runtime.gpu(0).spawn("second", read, {.after = first});
  CHECK(has_started.try_acquire_for(patience));
  CHECK_FALSE(gpu.runtime.drain_for(20ms));
  gpu.open_gate();
  second.wait();
  CHECK((route == BLOCKING_COPY ? seen : gpu.value.get()) == 1);
}

TEST_CASE("a body sees what its predecessor copied to the host") {
  SKIP_IF(lack_of_gpus());
  const ScopedVariable lookahead("DEBRIEF_GPU_LOOKAHEAD", "on");
  OnCuda gpu;
  const CudaInt data(CudaInt::DEVICE);
  const Event first = gpu.runtime.gpu(0).spawn("first", [&] {
    gpu.wait_at_gate(cuda_stream());
    data.add(cuda_stream(), 1);
    cudaMemcpyAsync(gpu.value.address(), data.address(), sizeof(int), cudaMemcpyDeviceToHost, cuda_stream());
  });
  int seen = 0;
  const Event second = gpu.runtime.gpu(0).spawn("second", [&] { seen = gpu.value.get(); }, {.after = first});
  gpu.check_held_by_gate(second);
  CHECK(seen == 1);
}

// A gate would be pinned memory itself, so here a long kernel gives a body the chance to start too early.
TEST_CASE("by default a body sees what its predecessor's kernel wrote to pinned or managed memory") {
  SKIP_IF(lack_of_gpus());
  Runtime runtime(gpu_config());
  const CudaInt data(GENERATE(CudaInt::PINNED, CudaInt::MANAGED));
  data.add(nullptr, 0);
  REQUIRE(cudaDeviceSynchronize() == cudaSuccess);
  const Event first = runtime.gpu(0).spawn("first", [&] {
    launch_spin(cuda_stream(), Duration(50ms).count());
    data.add(cuda_stream(), 1);
  });
  CHECK(runtime.gpu(0).spawn("second", [&] { return data.get(); }, {.after = first}).get() == 1);
}

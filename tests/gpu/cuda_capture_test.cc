// The runtime's own calls leave a client's stream capture alone.
#include "gpu/cuda_fixture.h"

namespace {

/// Runs transfers and a timed task to their end. The data is large enough for the runtime to pin it.
void check_other_work_succeeds(OnCuda& gpu) {
  const Rect points = Rect::of_size(mebibyte / 2);
  const InstanceLayout layout{points, {Field::of<int>(0)}};
  const RegionInstance on_gpu = gpu.runtime.gpu_memory(0).create_instance("on the GPU", layout);
  const RegionInstance on_host = gpu.runtime.memory().create_instance("on the host", layout);
  const Event filled = Transfer(points).fill({on_gpu, 0}, 5).launch("fill");
  const Event added = gpu.runtime.gpu(0).spawn("add", [&gpu, on_gpu] { gpu.kernels.add(on_gpu, 0, 2); },
                                               {.requests = gpu.collector.everything(), .after = filled});
  const Event copied = Transfer(points).copy({on_gpu, 0}, {on_host, 0}).launch("out", {.after = added});
  CHECK(copied.wait_faultaware() == WaitResult::TRIGGERED);
  CHECK(gpu.collector.next().get<OperationStatus>()->succeeded());
  CHECK(AffineAccessor<int>(on_host, 0)[points.hi.x] == 7);
}

void check_graph_adds_one(OnCuda& gpu, const CapturedGraph& graph) {
  CHECK(gpu.value.get() == 0);
  gpu.spawn([&] { graph.launch(cuda_stream()); }).wait();
  CHECK(gpu.value.get() == 1);
}

}  // namespace

TEST_CASE("a capture that one task holds open survives other tasks and transfers") {
  SKIP_IF(lack_of_gpus());
  CapturedGraph graph;
  OnCuda gpu;
  const bool is_on_own_stream = GENERATE(false, true);
  const UserEvent began = UserEvent::create();
  const UserEvent resumed = UserEvent::create();
  cudaError_t result = cudaErrorUnknown;
  const Event capturing = gpu.runtime.gpu(0).spawn("capture", [&] {
    cudaStream_t stream = is_on_own_stream ? cuda_stream() : gpu.library.handle;
    result = graph.capture(stream, [&] {
      gpu.value.add(stream, 1);
      began.trigger();
      resumed.wait();
    });
  });
  began.wait();
  check_other_work_succeeds(gpu);
  resumed.trigger();
  CHECK(capturing.wait_faultaware() == WaitResult::TRIGGERED);
  REQUIRE(result == cudaSuccess);
  check_graph_adds_one(gpu, graph);
}

TEST_CASE("a capture on the main thread survives tasks and transfers") {
  SKIP_IF(lack_of_gpus());
  CapturedGraph graph;
  OnCuda gpu;
  const cudaError_t result = graph.capture(gpu.library.handle, [&] {
    gpu.value.add(gpu.library.handle, 1);
    check_other_work_succeeds(gpu);
  });
  REQUIRE(result == cudaSuccess);
  check_graph_adds_one(gpu, graph);
}

TEST_CASE("a body can capture its own stream, and lists only the kernels that it then launches") {
  SKIP_IF(lack_of_gpus());
  CapturedGraph graph;
  OnCuda gpu;
  cudaError_t result = cudaErrorUnknown;
  gpu.spawn([&] {
    result = graph.capture(cuda_stream(), [&] {
      gpu.value.add(cuda_stream(), 1);
      launch_spin(cuda_stream(), 1000);
    });
    graph.launch(cuda_stream());
    graph.launch(cuda_stream());
  });
  check_lists_exactly(gpu.collector.only(), {"add", "spin", "add", "spin"});
  CHECK(result == cudaSuccess);
  CHECK(gpu.value.get() == 2);
}

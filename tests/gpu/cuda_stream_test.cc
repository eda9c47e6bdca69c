// Whatever a body launches belongs to its task, on any stream.
#include <thread>

#include "gpu/cuda_fixture.h"

namespace {

/// The body must queue what `add_after_gate` does with 1, after as many "add" kernels that add nothing.
void check_owns_work(OnCuda& gpu, const std::function<void()>& body, std::size_t adds_before = 0) {
  gpu.check_held_by_gate(gpu.spawn(body));
  CHECK(gpu.value.get() == 1);
  std::vector<std::string> names(adds_before, "add");
  names.insert(names.end(), {"gated", "add"});
  check_lists_exactly(gpu.collector.only(), names);
}

}  // namespace

TEST_CASE("a kernel on the default stream belongs to the task") {
  SKIP_IF(lack_of_gpus());
  OnCuda gpu;
  check_owns_work(gpu, [&] { gpu.add_after_gate(nullptr, 1); });
}

TEST_CASE("a kernel on the per-thread stream belongs to the task") {
  SKIP_IF(lack_of_gpus());
  OnCuda gpu;
  check_owns_work(gpu, [&] { gpu.add_after_gate(cudaStreamPerThread, 1); });
}

TEST_CASE("a kernel on a library's stream belongs to the task") {
  SKIP_IF(lack_of_gpus());
  OnCuda gpu;
  check_owns_work(gpu, [&] { gpu.add_after_gate(gpu.library.handle, 1); });
}

TEST_CASE("a kernel on a stream that the body destroys at once belongs to the task") {
  SKIP_IF(lack_of_gpus());
  OnCuda gpu;
  check_owns_work(gpu, [&] { gpu.add_after_gate(LibraryStream().handle, 1); });
}

TEST_CASE("the kernels of a graph belong to the task that launches it") {
  SKIP_IF(lack_of_gpus());
  CapturedGraph graph;
  OnCuda gpu;
  REQUIRE(graph.capture(gpu.library.handle, [&] {
    gpu.value.add(gpu.library.handle, 0);
    gpu.add_after_gate(gpu.library.handle, 1);
  }) == cudaSuccess);
  const bool is_on_own_stream = GENERATE(true, false);
  const auto body = [&] { graph.launch(is_on_own_stream ? cuda_stream() : gpu.library.handle); };
  check_owns_work(gpu, body, 1);
}

TEST_CASE("kernels between a fork and a join belong to the task") {
  SKIP_IF(lack_of_gpus());
  OnCuda gpu;
  const auto order = [](cudaStream_t earlier, cudaStream_t later) {
    cudaEvent_t event = nullptr;
    cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
    cudaEventRecord(event, earlier);
    cudaStreamWaitEvent(later, event, 0);
    cudaEventDestroy(event);
  };
  const auto body = [&] {
    gpu.value.add(cuda_stream(), 0);
    order(cuda_stream(), gpu.library.handle);
    gpu.add_after_gate(gpu.library.handle, 1);
    order(gpu.library.handle, cuda_stream());
  };
  check_owns_work(gpu, body, 1);
}

TEST_CASE("a kernel on another device belongs to the task") {
  SKIP_IF(lack_of_gpus(2));
  OnCuda gpu;
  // Loading a kernel on that device would wait for the gated one.
  REQUIRE(cudaSetDevice(1) == cudaSuccess);
  gpu.value.add(nullptr, 0);
  CHECK(cudaDeviceSynchronize() == cudaSuccess);
  REQUIRE(cudaSetDevice(0) == cudaSuccess);
  check_owns_work(gpu, [&] {
    cudaSetDevice(1);
    gpu.add_after_gate(nullptr, 1);
    cudaSetDevice(0);
  });
}

TEST_CASE("a kernel that another thread puts on the task's stream belongs to the task") {
  SKIP_IF(lack_of_gpus());
  OnCuda gpu;
  check_owns_work(gpu, [&] { std::thread([&, own = cuda_stream()] { gpu.add_after_gate(own, 1); }).join(); });
}

TEST_CASE("a task without a request waits for its kernels on other streams too") {
  SKIP_IF(lack_of_gpus());
  OnCuda gpu;
  cudaStream_t stream = GENERATE(true, false) ? gpu.library.handle : nullptr;
  gpu.check_held_by_gate(gpu.runtime.gpu(0).spawn("plain", [&] { gpu.add_after_gate(stream, 1); }));
  CHECK(gpu.value.get() == 1);
}

TEST_CASE("two tasks that share a library's stream each list only their own kernels") {
  SKIP_IF(lack_of_gpus());
  OnCuda gpu;
  Collector other(gpu.runtime);
  gpu.spawn([&] { gpu.add_after_gate(gpu.library.handle, 1); });
  settle(gpu.runtime.gpu(0));
  gpu.check_held_by_gate(gpu.runtime.gpu(0).spawn("second", [&] { launch_spin(gpu.library.handle, 1000); },
                                                  {.requests = other.everything()}));
  const OwnedProfilingResponse second = other.only();
  check_lists_exactly(gpu.collector.only(), {"gated", "add"});
  check_lists_exactly(second, {"spin"});
}

TEST_CASE("a launch during the body that cannot be traced to a task makes the list partial") {
  SKIP_IF(lack_of_gpus());
  OnCuda gpu;
  gpu.spawn([&] {
    launch_spin(cuda_stream(), 1000);
    std::thread([&] { gpu.value.add(gpu.library.handle, 1); }).join();
  });
  const OperationGpuActivities listed = gpu.collector.only().get<OperationGpuActivities>().value();
  CHECK(listed.is_partial);
  CHECK(listed.activities.size() == 1);
}

TEST_CASE("a task waits for its host function, and does not call its timeline complete") {
  SKIP_IF(lack_of_gpus());
  OnCuda gpu;
  const bool has_kernel = GENERATE(true, false);
  const bool is_on_own_stream = GENERATE(true, false);
  std::latch released(1);
  const Event task = gpu.spawn([&] {
    cudaStream_t stream = is_on_own_stream ? cuda_stream() : gpu.library.handle;
    if (has_kernel) gpu.value.add(stream, 1);
    const cudaHostFn_t wait = [](void* latch) { static_cast<std::latch*>(latch)->wait(); };
    cudaLaunchHostFunc(stream, wait, &released);
  });
  settle(gpu.runtime.gpu(0));
  CHECK_FALSE(gpu.runtime.drain_for(20ms));
  CHECK(task.state() == EventState::PENDING);
  released.count_down();
  const OwnedProfilingResponse response = gpu.collector.only();
  CHECK(cudaDeviceSynchronize() == cudaSuccess);
  INFO(response);
  if (has_kernel) {
    CHECK(response.get<OperationGpuActivities>().value().is_partial);
  } else {
    CHECK(response.get<OperationTimelineGPU>().value().is_loose);
  }
}

TEST_CASE("without CUPTI, a task still waits for the default stream, and its timeline is loose and partial") {
  SKIP_IF(lack_of_gpus());
  Config config = gpu_config();
  config.cupti = false;
  OnCuda gpu(config);
  // No other task can show that the body has returned, since each would wait for the default stream too.
  std::latch launched(1);
  const Event task = gpu.spawn([&] {
    gpu.add_after_gate(nullptr, 1);
    launched.count_down();
  });
  launched.wait();
  CHECK(task.wait_for(50ms) == WaitResult::TIMED_OUT);
  gpu.open_gate();
  task.wait();
  CHECK(gpu.value.get() == 1);
  const auto timeline = gpu.collector.only().at<OperationTimelineGPU>();
  CHECK((timeline.is_loose && timeline.is_partial));
}

TEST_CASE("a launch that CUDA refuses fails its task, and no other") {
  SKIP_IF(lack_of_gpus());
  OnCuda gpu;
  const ProfilingRequestSet requests =
      GENERATE(true, false) ? gpu.collector.everything() : gpu.collector.requests<OperationStatus>();
  const Event task =
      gpu.runtime.gpu(0).spawn("too wide", [] { launch_too_wide(cuda_stream()); }, {.requests = requests});
  const OperationStatus status = gpu.collector.only().get<OperationStatus>().value();
  CHECK(status.result == OperationStatus::COMPLETED_WITH_ERRORS);
  CHECK(status.error_code == Faults::ERROR_DEVICE);
  CHECK_THAT(std::string(status.error_details.text()), mentions("refused"));
  CHECK(task.state() == EventState::POISONED);
  CHECK(gpu.spawn([&] { gpu.value.add(cuda_stream(), 1); }).wait_faultaware() == WaitResult::TRIGGERED);
  CHECK(gpu.value.get() == 1);
}

TEST_CASE("every instance on a CUDA device is aligned to 256 bytes") {
  SKIP_IF(lack_of_gpus());
  Runtime runtime(gpu_config());
  for (const Coordinate size : {1, 33, 255, 257, 1000, 4097, 3}) {
    const RegionInstance instance =
        runtime.gpu_memory(0).create_instance("odd", {Rect::of_size(size), {Field::of<char>(0)}});
    CHECK(reinterpret_cast<std::uintptr_t>(cuda_address(instance)) % 256 == 0);
  }
}

// A long kernel holds back CUPTI's records. That must delay no event, and cost no task its exact times.
#include "gpu/cuda_fixture.h"

TEST_CASE("beside a long kernel, a timed task's event and status come at once, and its times are exact") {
  SKIP_IF(lack_of_gpus());
  OnCuda gpu;
  Collector times(gpu.runtime);
  std::binary_semaphore has_status(0);
  const Callback note =
      gpu.runtime.register_callback("note", [&](const ProfilingResponse&) { has_status.release(); });
  ProfilingRequestSet requests = times.requests<OperationTimelineGPU, OperationGpuActivities>();
  requests.add_request(gpu.runtime.utility(), note).add_measurement<OperationStatus>();

  const Event gated = gpu.spawn([&] { gpu.wait_at_gate(cuda_stream()); });
  settle(gpu.runtime.gpu(0));
  gpu.runtime.gpu(0).spawn("short", [&] { gpu.value.add(cuda_stream(), 1); }, {.requests = requests}).wait();
  CHECK(gpu.value.get() == 1);
  CHECK(has_status.try_acquire_for(patience));
  CHECK(gated.state() == EventState::PENDING);
  gpu.open_gate();
  check_lists_exactly(times.only(), {"add"});
  check_lists_exactly(gpu.collector.only(), {"gated"});
}

TEST_CASE("beside a long kernel, most of a run of timed tasks are answered before it ends") {
  SKIP_IF(lack_of_gpus());
  OnCuda gpu;
  constexpr int tasks = 200;
  std::atomic<int> exact = 0;
  std::atomic<int> answered = 0;
  std::binary_semaphore has_most(0);
  const Callback count = gpu.runtime.register_callback("count", [&](const ProfilingResponse& response) {
    const auto timeline = response.get<OperationTimelineGPU>();
    if (timeline && !timeline->is_loose) ++exact;
    if (++answered == 150) has_most.release();
  });
  ProfilingRequestSet requests;
  requests.add_request(gpu.runtime.utility(), count).add_measurement<OperationTimelineGPU>();

  gpu.spawn([&] { gpu.wait_at_gate(cuda_stream()); });
  settle(gpu.runtime.gpu(0));
  for (int i = 0; i < tasks; ++i)
    gpu.runtime.gpu(0).spawn("short", [] { launch_spin(cuda_stream(), 1000); }, {.requests = requests});
  CHECK(has_most.try_acquire_for(patience));
  gpu.open_gate();
  gpu.runtime.drain();
  CHECK(exact == tasks);
}

TEST_CASE("a long kernel outside any task holds up neither drain nor a task's exact times") {
  SKIP_IF(lack_of_gpus());
  OnCuda gpu;
  gpu.wait_at_gate(gpu.library.handle);
  gpu.spawn([&] { gpu.value.add(cuda_stream(), 1); });
  REQUIRE(gpu.runtime.drain_for(patience));
  check_lists_exactly(gpu.collector.only(), {"add"});
}

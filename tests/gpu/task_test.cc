// Tasks on GPU processors, and their timelines.
#include "gpu/kernels.h"
#include "support/instances.h"

namespace {

void check_within(const OperationTimelineGPU& gpu, const OperationTimeline& host) {
  CHECK((host.start_time <= gpu.start_time && gpu.start_time <= gpu.end_time &&
         gpu.end_time <= host.complete_time));
  CHECK(gpu.clock_error > 0ns);
}

}  // namespace

TEST_CASE("field case 7: a GPU timeline spans the kernel and not the host code before it") {
  SKIP_IF(lack_of_gpus());
  OnGpu gpu;
  Timestamp launched = 0;
  gpu.spawn([&] {
    burn(50ms);
    launched = Clock::now();
    gpu.kernels.spin(10ms);
  });
  const OwnedProfilingResponse response = gpu.collector.only();
  INFO(response);
  const OperationTimeline host = response.get<OperationTimeline>().value();
  const OperationTimelineGPU timeline = response.get<OperationTimelineGPU>().value();
  check_within(timeline, host);
  CHECK_FALSE(timeline.is_loose);
  CHECK(Duration(launched - host.start_time) >= 49ms);
  CHECK(timeline.start_time + timeline.clock_error.count() >= launched);
  const Duration reference = gpu.kernels.reference_time();
  CHECK(std::chrono::abs(*timeline.run_time() - reference) <= reference / 50);

  const OperationGpuActivities listed = response.get<OperationGpuActivities>().value();
  REQUIRE(listed.activities.size() == 1);
  CHECK_THAT(listed.activities[0].name, mentions("spin"));
  CHECK(listed.activities[0].kind == OperationGpuActivities::KERNEL);
  CHECK((listed.activities[0].start_time == timeline.start_time &&
         listed.activities[0].end_time == timeline.end_time));
  CHECK((!listed.is_partial && listed.clock_error == timeline.clock_error));
}

TEST_CASE("field case 7: where only a loose bound can be had, the response says so") {
  SKIP_IF(lack_of_gpus());
  Config config = gpu_config();
  config.cupti = false;
  OnGpu gpu(config);
  gpu.spawn([&] { gpu.kernels.spin_unseen(10ms); });
  const OwnedProfilingResponse response = gpu.collector.only();
  INFO(response);
  const OperationTimelineGPU timeline = response.get<OperationTimelineGPU>().value();
  check_within(timeline, response.get<OperationTimeline>().value());
  CHECK(timeline.is_loose);
  CHECK(*timeline.run_time() + 1us >= gpu.kernels.reference_time());
  CHECK(response.why_absent<OperationGpuActivities>().reason == AbsenceReason::UNSUPPORTED);
  CHECK_THAT(text_of(response), mentions("a loose bound"));
}

TEST_CASE("field case 8: without GPU work there is no GPU timeline, and the reason is not 'unsupported'") {
  SKIP_IF(lack_of_gpus());
  OnGpu gpu;
  for (const Processor processor : {gpu.runtime.cpu(0), gpu.runtime.gpus()}) {
    processor.spawn("idle", [] {}, {.requests = gpu.collector.everything()});
    const OwnedProfilingResponse response = gpu.collector.only();
    CHECK(response.get<OperationProcessorUsage>()->proc == processor.members().at(0));
    for (const ProfilingMeasurementID id : {PMID_OP_TIMELINE_GPU, PMID_OP_GPU_ACTIVITIES})
      CHECK(response.why_absent(id) ==
            Absence{AbsenceReason::NOT_APPLICABLE, "the operation itself did no GPU work"});
    CHECK_THAT(text_of(response), !mentions(std::to_string(INVALID_TIMESTAMP)));
  }
}

TEST_CASE("each task lists its own kernels in order, however tasks overlap") {
  SKIP_IF(lack_of_gpus());
  OnGpu gpu;
  constexpr int tasks = 24;
  const RegionInstance host = instance_of<int>(gpu.runtime.memory(), {10, 20, 30});
  std::vector<RegionInstance> instances;
  for (int task = 0; task < tasks; ++task) {
    const RegionInstance instance = instances.emplace_back(gpu.runtime.gpu_memory(0).create_instance(
        "values",
        {Rect::of_size(3), {Field::of<char>(7), Field::of<int>(0)}, Arrangement::ARRAY_OF_STRUCTS}));
    ProfilingRequest request =
        gpu.collector.request<OperationTimeline, OperationTimelineGPU, OperationGpuActivities>();
    gpu.runtime.gpus().spawn(
        "adds",
        [&gpu, instance, task] {
          for (int i = 0; i <= task; ++i) gpu.kernels.add(instance, 0, 2);
        },
        {.requests = Collector::set_of(request.add_user_data(task)),
         .after = Transfer(Rect::of_size(3)).copy({host, 0}, {instance, 0}).launch("in")});
  }
  const auto responses = gpu.collector.all();
  REQUIRE(responses.size() == tasks);
  for (const auto& response : responses) {
    const int task = response.user_data<int>();
    const OperationTimelineGPU timeline = response.get<OperationTimelineGPU>().value();
    const auto activities = response.get<OperationGpuActivities>().value().activities;
    check_within(timeline, response.get<OperationTimeline>().value());
    REQUIRE(std::ssize(activities) == task + 1);
    CHECK((activities.front().start_time == timeline.start_time &&
           activities.back().end_time == timeline.end_time));
    CHECK(std::ranges::is_sorted(activities, {}, &OperationGpuActivities::Activity::end_time));
    CHECK_THAT(activities.back().name, mentions("add"));
    Transfer(Rect::of_size(3)).copy({instances[task], 0}, {host, 0}).launch("out").wait();
    CHECK(values_of(host) == std::vector{12 + 2 * task, 22 + 2 * task, 32 + 2 * task});
  }
}

TEST_CASE("a GPU task completes after its device work, which does not block its processor") {
  SKIP_IF(lack_of_gpus());
  OnGpu gpu;
  auto captured = std::make_shared<int>();
  const std::weak_ptr<int> watched = captured;
  const bool is_profiled = GENERATE(false, true);
  const Event gated = gpu.runtime.gpu(0).spawn(
      "gated", [&gpu, held = std::move(captured)] { gpu.kernels.wait_at_gate(); },
      {.requests = is_profiled ? gpu.collector.everything() : ProfilingRequestSet()});
  settle(gpu.runtime.gpu(0));
  CHECK(gated.state() == EventState::PENDING);
  CHECK_FALSE(watched.expired());
  CHECK_FALSE(gpu.runtime.drain_for(0s));
  const Timestamp opened = Clock::now();
  gpu.kernels.open_gate();
  gated.wait();
  CHECK(watched.expired());
  if (!is_profiled) return;
  const OperationTimeline timeline = gpu.collector.only().get<OperationTimeline>().value();
  CHECK((timeline.end_time < opened && opened < timeline.complete_time));
}

TEST_CASE("a task can wait for its device work halfway, while others run") {
  SKIP_IF(lack_of_gpus());
  OnGpu gpu;
  std::atomic<bool> has_passed = false;
  gpu.spawn([&] {
    this_task::wait_for_gpu();
    gpu.kernels.wait_at_gate();
    this_task::wait_for_gpu();
    has_passed = true;
    gpu.kernels.spin(1ms);
  });
  settle(gpu.runtime.gpu(0));
  CHECK_FALSE(has_passed);
  gpu.kernels.open_gate();
  const auto activities = gpu.collector.only().get<OperationGpuActivities>().value().activities;
  REQUIRE(activities.size() == 2);
  CHECK(activities[0].end_time <= activities[1].start_time);
  CHECK_REFUSED(this_task::wait_for_gpu(), UsageError, "task on a GPU processor");
}

TEST_CASE("a GPU task that throws or is cancelled still outlasts its device work, and keeps its timeline") {
  SKIP_IF(lack_of_gpus());
  OnGpu gpu;
  const bool throws = GENERATE(false, true);
  const Event task = gpu.spawn([&] {
    gpu.kernels.wait_at_gate();
    if (throws) throw std::runtime_error("as planned");
  });
  settle(gpu.runtime.gpu(0));
  task.cancel("enough");
  settle(gpu.runtime.gpu(0));
  CHECK(task.state() == EventState::PENDING);
  gpu.kernels.open_gate();
  const OwnedProfilingResponse response = gpu.collector.only();
  const OperationStatus status = response.get<OperationStatus>().value();
  CHECK(status.result ==
        (throws ? OperationStatus::TERMINATED_EARLY : OperationStatus::COMPLETED_WITH_ERRORS));
  CHECK(status.error_details.text() == (throws ? "as planned" : "enough"));
  check_within(response.get<OperationTimelineGPU>().value(), response.get<OperationTimeline>().value());
}

TEST_CASE("shutdown waits for device work, and a flood of GPU tasks keeps a bounded number queued") {
  SKIP_IF(lack_of_gpus());
  OnGpu gpu;
  constexpr int tasks = 3 * limits::gpu_queues;
  std::atomic<int> started = 0;
  std::latch full(limits::gpu_queues);
  const ProfilingRequestSet requests = gpu.collector.requests<OperationStatus>();
  for (int i = 0; i < tasks; ++i) {
    gpu.runtime.gpu(0).spawn("gated",
                             [&] {
                               gpu.kernels.wait_at_gate();
                               if (++started <= limits::gpu_queues) full.count_down();
                             },
                             {.requests = requests});
  }
  full.wait();
  CHECK_FALSE(gpu.runtime.drain_for(20ms));
  CHECK(started == limits::gpu_queues);
  gpu.kernels.open_gate();
  CHECK(gpu.runtime.shutdown() == 0);
  const auto responses = gpu.collector.all();
  CHECK(std::ranges::count_if(responses, [](const ProfilingResponse& response) {
          return response.get<OperationStatus>()->succeeded();
        }) == tasks);
}

TEST_CASE("GPU settings that cannot be met are refused by name") {
  SKIP_IF(lack_of_gpus());
  CHECK_REFUSED(Runtime(gpu_config(1000)), UsageError, "gpus is 1000");
  Config config = gpu_config();
  config.gpu_memory_size = std::size_t{1} << 50U;
  CHECK_REFUSED(Runtime(config), UsageError, "gpu_memory_size is");
  CHECK_REFUSED(Runtime().gpus(), UsageError, "there is no gpu 0");
  const Runtime runtime(gpu_config());
  CHECK_REFUSED(runtime.gpu_memory(1), UsageError, "there is no gpu 1");
  CHECK((runtime.gpu_info(0).api == tested_api() && !runtime.gpu_info(0).name.empty()));
  CHECK(runtime.processors(ProcessorKind::GPU) == std::vector{runtime.gpu(0)});
  CHECK(runtime.memories() == std::vector{runtime.memory(), runtime.gpu_memory(0)});
}

TEST_CASE("a callback that goes out of scope after a GPU task has completed still gets its response") {
  SKIP_IF(lack_of_gpus());
  OnGpu gpu;
  int timelines = 0;
  for (int round = 0; round < 20; ++round) {
    const Callback count = gpu.runtime.register_callback("count", [&](const ProfilingResponse& response) {
      timelines += response.at<OperationTimelineGPU>().is_loose ? 0 : 1;
    });
    ProfilingRequestSet requests;
    requests.add_request(gpu.runtime.utility(), count).add_measurement<OperationTimelineGPU>();
    gpu.runtime.gpu(0).spawn("task", [&] { gpu.kernels.spin(0ns); }, {.requests = requests}).wait();
  }
  CHECK(timelines == 20);
}

TEST_CASE("the processes of a host are dealt different devices") {
  SKIP_IF(lack_of_gpus(2));
  const char* launcher = GENERATE("OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID");
  const int devices = static_cast<int>(find_gpus(tested_api()).gpus.size());
  for (const int rank : {0, 1, devices}) {
    const ScopedVariable variable(launcher, std::to_string(rank).c_str());
    CHECK(Runtime(gpu_config()).gpu_info(0).ordinal == rank % devices);
  }
  Config config = gpu_config();
  config.transport = TransportKind::NONE;
  config.peers = "near:1, far:1, far:2, near:2";
  for (const auto& [node, ordinal] : {std::pair(0, 0), {1, 0}, {2, 1}, {3, 1}}) {
    config.node = node;
    CHECK(Runtime(config).gpu_info(0).ordinal == ordinal);
  }
}

// Hidden, and run by its tag in a process of its own: CUDA's context does not survive an error.
TEST_CASE("a device error gives COMPLETED_WITH_ERRORS with the driver's message", "[.error]") {
  SKIP_IF(lack_of_gpus());
  OnGpu gpu;
  std::string expected;
  const Event task = gpu.spawn([&] { expected = gpu.kernels.fail_at_gate(); });
  settle(gpu.runtime.gpu(0));
  gpu.kernels.open_gate();
  const OwnedProfilingResponse response = gpu.collector.only();
  const OperationStatus status = response.get<OperationStatus>().value();
  CHECK(
      (status.result == OperationStatus::COMPLETED_WITH_ERRORS && status.error_code == Faults::ERROR_DEVICE));
  CHECK_THAT(std::string(status.error_details.text()), mentions(expected));
  CHECK(task.state() == EventState::POISONED);
  CHECK(response.get<OperationTimeline>()->is_valid());
  CHECK(response.why_absent<OperationTimelineGPU>().reason == AbsenceReason::NOT_REACHED);
  CHECK(gpu.runtime.gpu(0).spawn("afterwards", [] { return 42; }).get() == 42);
}

TEST_CASE("a region on a GPU is timed by the device, whether or not the task's own timeline is") {
  SKIP_IF(lack_of_gpus());
  OnGpu gpu;
  const ProfilingRequestSet requests =
      GENERATE(false, true) ? gpu.collector.everything() : gpu.collector.requests<OperationRegions>();
  gpu.runtime.gpu(0).spawn(
      "task",
      [&] {
        gpu.kernels.wait_at_gate();
        {
          const ScopedGpuRegion outer(Region("outer"));
          gpu.kernels.spin(5ms);
          const ScopedGpuRegion inner(Region("inner"));
          gpu.kernels.spin(10ms);
        }
        gpu.kernels.open_gate();  // So the host has left both before the device enters either.
      },
      {.requests = requests});
  const OperationRegions regions = gpu.collector.only().get<OperationRegions>().value();
  const RegionTotals outer = regions.totals("outer", RegionPlace::GPU);
  const RegionTotals inner = regions.totals("inner", RegionPlace::GPU);
  CHECK(regions.paths.at(1).regions == std::vector<std::string>{"outer", "inner"});
  CHECK((outer.calls == 1 && outer.child_calls == 1 && outer.exclusive > 0s));
  CHECK(outer.inclusive == outer.exclusive + inner.inclusive);
  CHECK(inner.inclusive + 2us >= gpu.kernels.reference_time());
  CHECK_REFUSED(ScopedGpuRegion(Region("outer")), UsageError, "on a GPU processor");
}

TEST_CASE("a task's device work and GPU regions are listed up to their limits, and counted beyond") {
  SKIP_IF(lack_of_gpus());
  const CapturedStderr errors;
  OnGpu gpu;
  const auto body = [&] {
    for (std::size_t i = 0; i <= limits::gpu_activities; ++i) {
      std::optional<ScopedGpuRegion> region;
      if (i <= limits::gpu_regions) region.emplace(Region("many"));
      gpu.kernels.spin(0ns);
      if (i % 64 == 0) this_task::wait_for_gpu();
    }
  };
  gpu.runtime.gpu(0).spawn("many", body,
                           {gpu.collector.requests<OperationGpuActivities, OperationRegions>()});
  const OwnedProfilingResponse response = gpu.collector.only();
  const OperationGpuActivities work = response.get<OperationGpuActivities>().value();
  CHECK((work.activities.size() == 65536 && work.unlisted_count == 1));
  const OperationRegions regions = response.get<OperationRegions>().value();
  CHECK((regions.totals("many", RegionPlace::GPU).calls == 32768 && regions.faults.dropped == 1));
}

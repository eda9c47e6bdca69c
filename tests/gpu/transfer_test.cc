// Instances in GPU memory, and transfers to, from and between them.
#include <numeric>

#include "gpu/kernels.h"
#include "support/instances.h"
#include "support/transfer_model.h"

namespace {

RegionInstance ints_in(Memory memory, Coordinate count) {
  return memory.create_instance("ints", {Rect::of_size(count), {Field::of<int>(0)}});
}

/// Copies all of `source`, checks what every copy reports, and returns the names of the device's steps.
std::vector<std::string> steps_of_copy(Collector& collector, RegionInstance source, RegionInstance target) {
  const InstanceLayout layout = source.layout();
  Transfer(layout.bounds).copy({source, 0}, {target, 0}).launch("copy", {.requests = collector.everything()});
  const OwnedProfilingResponse response = collector.only();
  INFO(response);
  CHECK(response.get<OperationMemoryUsage>() ==
        OperationMemoryUsage{source.memory(), target.memory(), layout.bytes()});
  const OperationTimeline host = response.get<OperationTimeline>().value();
  const OperationTimelineGPU gpu = response.get<OperationTimelineGPU>().value();
  CHECK((host.start_time <= gpu.start_time && gpu.end_time <= host.complete_time && !gpu.is_loose));
  std::vector<std::string> names;
  const OperationGpuActivities listed = response.get<OperationGpuActivities>().value();
  for (const auto& activity : listed.activities) {
    CHECK(activity.kind == OperationGpuActivities::COPY);
    names.push_back(activity.name);
  }
  CHECK(response.get<OperationCopyInfo>()->inst_info.at(0).num_hops == names.size());
  return names;
}

}  // namespace

TEST_CASE("copies to, within, between and from GPUs move the data and report their hops") {
  const int gpus = GENERATE(1, 2);
  SKIP_IF(lack_of_gpus(gpus));
  Runtime runtime(gpu_config(gpus));
  Collector collector(runtime);
  std::vector<int> values(100'000);
  std::iota(values.begin(), values.end(), -5);
  const RegionInstance first = ints_in(runtime.gpu_memory(0), 100'000);
  const RegionInstance second = ints_in(runtime.gpu_memory(gpus - 1), 100'000);
  const RegionInstance back = ints_in(runtime.memory(), 100'000);
  using Names = std::vector<std::string>;
  CHECK(steps_of_copy(collector, instance_of(runtime.memory(), values), first) == Names{"host to device"});
  CHECK(steps_of_copy(collector, first, second) ==
        (gpus == 1 ? Names{"device to device"} : Names{"device to host", "host to device"}));
  CHECK(steps_of_copy(collector, second, back) == Names{"device to host"});
  CHECK(values_of(back) == values);
}

TEST_CASE("random transfers among host and GPU memories agree with plain loops") {
  const int gpus = GENERATE(1, 2);
  SKIP_IF(lack_of_gpus(gpus));
  Runtime runtime(gpu_config(gpus));
  CHECK(random_transfers_agree(runtime));
}

TEST_CASE("a long fill on a GPU reaches every value, and no further") {
  SKIP_IF(lack_of_gpus());
  constexpr Coordinate length = 600'001;
  Runtime runtime(gpu_config());
  const RegionInstance line = ints_in(runtime.gpu_memory(0), length);
  const RegionInstance back = ints_in(runtime.memory(), length);
  Transfer(Rect::of_size(length)).fill({line, 0}, 1).launch("all").wait();
  Transfer({1, length - 2}).fill({line, 0}, 7).launch("inner").wait();
  Transfer(Rect::of_size(length)).copy({line, 0}, {back, 0}).launch("out").wait();
  const std::vector<int> values = values_of(back);
  CHECK((values.front() == 1 && values.back() == 1 && std::ranges::count(values, 7) == length - 2));
}

TEST_CASE("a fill on a GPU is converted to the type of its field") {
  SKIP_IF(lack_of_gpus());
  const CapturedStderr errors;
  Runtime runtime(gpu_config());
  const RegionInstance line = ints_in(runtime.gpu_memory(0), 3);
  const RegionInstance back = ints_in(runtime.memory(), 3);
  Transfer({0, 2}).fill({line, 0}, 6.0).launch("exact").wait();
  CHECK(Transfer({0, 2}).fill({line, 0}, 0.5F).launch("inexact").wait_faultaware() == WaitResult::POISONED);
  Transfer({0, 2}).copy({line, 0}, {back, 0}).launch("out").wait();
  CHECK(values_of(back) == std::vector{6, 6, 6});
}

TEST_CASE("a GPU's memory has a capacity, and reports its instances like any other") {
  SKIP_IF(lack_of_gpus());
  Runtime runtime(gpu_config());
  Collector collector(runtime);
  const Memory memory = runtime.gpu_memory(0);
  const InstanceLayout whole{Rect::of_size(32 << 20), {Field::of<char>(0)}};
  CHECK((memory.kind() == MemoryKind::GPU && memory.capacity() == whole.bytes()));
  const RegionInstance first =
      memory.create_instance("first", whole, {.requests = collector.requests<InstanceMemoryUsage>()});
  CHECK(collector.only().get<InstanceMemoryUsage>() == InstanceMemoryUsage{first, memory, whole.bytes()});
  CHECK(first.memory() == memory);
  memory.create_instance("too much", whole, {.requests = collector.requests<InstanceStatus>()}).destroy();
  CHECK(collector.only().get<InstanceStatus>()->result == InstanceStatus::FAILED_ALLOCATION);

  const UserEvent done = UserEvent::create();
  first.destroy(done);
  const RegionInstance next = memory.create_instance("next", whole);
  CHECK_REFUSED(gpu_field(next, 0), UsageError, "wait until it is ready");
  done.trigger();
  CHECK(Transfer({0, 9}).fill({next, 0}, 'x').launch("fill", {.after = next.ready()}).wait_faultaware() ==
        WaitResult::TRIGGERED);
}

TEST_CASE("the host cannot reach a GPU's instance, and a bad index there fails its transfer") {
  SKIP_IF(lack_of_gpus());
  Runtime runtime(gpu_config());
  Collector collector(runtime);
  const RegionInstance on_gpu = ints_in(runtime.gpu_memory(0), 2);
  const RegionInstance on_host = instance_of<int>(runtime.memory(), {5, 6});
  std::array<std::byte, 32> buffer{};
  CHECK_REFUSED(AffineAccessor<int>(on_gpu, 0), UsageError, "copy it to a system memory");
  CHECK_REFUSED(gpu_field(on_host, 0), UsageError, "is not on a GPU");
  CHECK_REFUSED(gpu_field(on_gpu, 3), UsageError, "has no field 3");
  CHECK_REFUSED(runtime.gpu_memory(0).wrap_instance("mine", on_gpu.layout(), buffer), UsageError,
                "not on the host");

  const Event filled = Transfer({0, 1}).fill({on_gpu, 0}, 2).launch("fill");
  Transfer({0, 1})
      .gather({{on_gpu, 0}}, {on_gpu, 0}, {on_host, 0})
      .launch("gather", {.requests = collector.requests<OperationStatus>(), .after = filled});
  CHECK_THAT(text_of(*collector.only().get<OperationStatus>()), mentions("holds the index (2, 0, 0)"));
  CHECK(values_of(on_host) == std::vector{5, 6});
}

TEST_CASE("a fill happens on the device, whatever its value and its stride") {
  SKIP_IF(lack_of_gpus());
  Runtime runtime(gpu_config());
  Collector collector(runtime);
  const Arrangement arrangement = GENERATE(Arrangement::STRUCT_OF_ARRAYS, Arrangement::ARRAY_OF_STRUCTS);
  const auto check_fill = [&]<class T>(const T& value) {
    constexpr Coordinate length = 5001;
    const InstanceLayout layout{Rect::of_size(length), {Field::of<char>(1), Field::of<T>(0)}, arrangement};
    const RegionInstance line = runtime.gpu_memory(0).create_instance("line", layout);
    const RegionInstance back = runtime.memory().create_instance("back", {layout.bounds, {Field::of<T>(0)}});
    Transfer(layout.bounds)
        .fill({line, 0}, value)
        .launch("fill", {.requests = collector.requests<OperationGpuActivities>()});
    const auto steps = collector.only().at<OperationGpuActivities>().activities;
    CHECK(std::ranges::count(steps, "host to device", &OperationGpuActivities::Activity::name) <= 1);
    CHECK(steps.size() <= 14);  // One value, doubled until it covers the line.
    if (std::is_arithmetic_v<T> && sizeof value <= 4 && arrangement == Arrangement::STRUCT_OF_ARRAYS)
      CHECK((steps.size() == 1 && steps[0].kind == OperationGpuActivities::FILL));
    Transfer(layout.bounds).copy({line, 0}, {back, 0}).launch("out").wait();
    const AffineAccessor<T> values(back, 0);
    CHECK(std::count(&values[0], &values[0] + length, value) == length);
  };
  check_fill('x');
  check_fill(short{0x1234});
  check_fill(1.5F);
  check_fill(0.0);
  check_fill(1.0);
  check_fill(std::array<char, 3>{1, 2, 3});
  check_fill(std::array<int, 3>{7, 7, 7});
  check_fill(std::array<double, 20>{1, 2, 3});
}

// GPUs through the Realm headers.
#include "gpu/tested_api.h"
#include "support/realm_harness.h"

// Hidden, and run by its tag in a process of its own: a Realm program's runtime lasts until the process ends.
TEST_CASE("a Realm client gets GPU processors, each with a memory that only it is near", "[.realm]") {
  SKIP_IF(lack_of_gpus());
  Client client({"-ll:gpu", "1", "-ll:fsize", "8", "--debrief-gpu-api",
                 tested_api() == debrief::GpuApi::CUDA ? "cuda" : "opencl"});
  const Processor gpu = processors_of(Processor::TOC_PROC).at(0);
  const auto memories = [] { return Machine::MemoryQuery(Machine::get_machine()); };
  const Memory frame_buffer = memories().only_kind(Memory::GPU_FB_MEM).first();
  CHECK(frame_buffer.capacity() == 8 << 20);
  CHECK(memories().has_affinity_to(gpu).count() == 2);
  CHECK((memories().best_affinity_to(gpu).count() == 1 &&
         memories().best_affinity_to(gpu).first() == frame_buffer));
  CHECK(memories().has_affinity_to(client.cpus[0]).count() == 1);

  client.spawn(
      gpu, [] {}, client.requests<OperationProcessorUsage>());
  CHECK(measured<OperationProcessorUsage>(client.next()).proc == gpu);
  RegionInstance instance{};
  const Rect<1> points(0, 999);
  RegionInstance::create_instance(instance, frame_buffer, points, std::vector<size_t>{4}, 0, client.none)
      .wait();
  const int value = 3;
  points.fill({CopySrcDstField().set_field(instance, 0, 4)}, client.requests<OperationTimelineGPU>(), &value,
              4);
  CHECK(measured<OperationTimelineGPU>(client.next()).is_valid());
}

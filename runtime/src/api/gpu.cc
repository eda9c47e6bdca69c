// The public calls on GPUs that are the same for every API.
#include "api/gpu.h"

#include <debrief/profiling/host/device_regions.h>
#include <debrief/profiling/host/text.h>
#include <debrief/runtime/this_task.h>
#include <fmt/format.h>

#include "base/profiler.h"
#include "gpu/work.h"
#include "memory/instance.h"
#include "node/node.h"
#include "operations/activation.h"

namespace debrief {
namespace detail {
namespace {

GpuWork& current_work() {
  GpuWork* work = GpuWork::of_running_body();
  if (work == nullptr) throw UsageError("only the body of a task on a GPU processor has device work");
  return *work;
}

}  // namespace

Device& device_of(Processor gpu, GpuApi api) {
  if (gpu.kind() != ProcessorKind::GPU) throw UsageError(fmt::format("{} is not a GPU", printed(gpu)));
  Node::get().scheduler.processors.find(gpu);
  Device& device = Node::get().gpus.at(gpu.index());
  check_api(device, api);
  return device;
}

DeviceQueue& current_queue(GpuApi api) {
  GpuWork& work = current_work();
  return work.queue_on(device_of(Processor::current(), api));
}

std::size_t begin_gpu_region(const RegionName& region) {
  GpuWork& work = current_work();
  return work.regions().begin(region, work.queue_on(Node::get().gpus.at(Processor::current().index())));
}

void end_gpu_region(std::size_t call) {
  if (GpuWork* work = GpuWork::of_running_body()) work->regions().end(call);
}

void* buffer_of(InstanceId instance, GpuApi api) {
  const LockedInstance found = Node::get().memories.at(instance);
  found->check_is_on_device();
  check_api(*found->device(), api);
  return found->device_buffer().handle.get();
}

GpuField locate_gpu_field(InstanceId instance, FieldID field, std::optional<std::size_t> value_bytes,
                          NumberType value_type) {
  const LockedInstance found = Node::get().memories.at(instance);
  found->check_is_on_device();
  const FieldView view = found->view(found->checked_field(field, value_bytes, value_type));
  return {view.bounds.empty() ? 0 : static_cast<std::size_t>(view.first - found->storage().data()),
          view.bounds, view.strides};
}

}  // namespace detail

GpuSearch find_gpus(GpuApi api) { return detail::search_for_gpus(api); }

void this_task::wait_for_gpu() {
  detail::GpuWork& work = detail::current_work();
  work.wait();
  if (!work.catch_up()) throw PoisonedEventError(detail::current_operation()->precondition());
}

}  // namespace debrief

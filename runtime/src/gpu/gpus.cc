#include "gpu/gpus.h"

#include <debrief/profiling/detail/text.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/node.h"
#include "gpu/work.h"
#include "memory/instance.h"
#include "operations/activation.h"

namespace debrief {
namespace detail {
namespace {

std::string_view name_of(GpuApi api) { return api == GpuApi::CUDA ? "CUDA" : "OpenCL"; }

std::vector<DeviceOffer> find_devices([[maybe_unused]] GpuApi api) {
#ifdef DEBRIEF_HAS_CUDA
  if (api == GpuApi::CUDA) return find_cuda_devices();
#endif
#ifdef DEBRIEF_HAS_OPENCL
  if (api == GpuApi::OPENCL) return find_opencl_devices();
#endif
  throw DeviceError("this build of Debrief does not have it");
}

std::vector<DeviceOffer> search(GpuApi wanted, std::vector<std::string>& obstacles) {
  for (const GpuApi api : {GpuApi::CUDA, GpuApi::OPENCL}) {
    if (wanted != GpuApi::ANY && wanted != api) continue;
    try {
      if (std::vector<DeviceOffer> offers = find_devices(api); !offers.empty()) return offers;
      obstacles.push_back(fmt::format("{}: it has no device", name_of(api)));
    } catch (const DeviceError& error) {
      obstacles.push_back(fmt::format("{}: {}", name_of(api), error.what()));
    }
  }
  return {};
}

void check_api(const Device& device, GpuApi api) {
  if (device.info.api == api) return;
  throw UsageError(fmt::format("this is a call for {}, but {} is driven by {}; see Config::gpu_api",
                               name_of(api), in_quotes(device.info.name), name_of(device.info.api)));
}

GpuWork& current_work() {
  const Activation* activation = Activation::current();
  if (activation == nullptr || activation->gpu_work == nullptr)
    throw UsageError("only the body of a task on a GPU processor has device work");
  return *activation->gpu_work;
}

}  // namespace

Gpus::Gpus(const Config& config) {
  const auto count = static_cast<std::size_t>(config.gpus);
  if (count == 0) return;
  std::vector<std::string> obstacles;
  const std::vector<DeviceOffer> offers = search(config.gpu_api, obstacles);
  if (offers.size() < count) {
    if (!offers.empty())
      obstacles.push_back(fmt::format("{}: it has {}", name_of(offers[0].info.api), offers.size()));
    throw UsageError(fmt::format("the setting gpus is {}, but there are not that many ({})", count,
                                 fmt::join(obstacles, "; ")));
  }
  for (const DeviceOffer& offer : std::span(offers).first(count)) {
    if (config.gpu_memory_size > offer.info.memory_bytes) {
      throw UsageError(fmt::format("the setting gpu_memory_size is {} bytes, but {} has only {}",
                                   config.gpu_memory_size, in_quotes(offer.info.name),
                                   offer.info.memory_bytes));
    }
    devices_.push_back(offer.open(config));
  }
}

Gpus::~Gpus() = default;

Device& Gpus::at(std::size_t index) const {
  if (index < size()) return *devices_[index];
  throw UsageError(
      fmt::format("there is no gpu {}: this runtime has {}, by the setting gpus", index, size()));
}

Device& device_of(Processor gpu, GpuApi api) {
  if (gpu.kind() != ProcessorKind::GPU) throw UsageError(fmt::format("{} is not a GPU", printed(gpu)));
  Node::get().processors.find(gpu);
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
  const Activation* activation = Activation::current();
  if (activation != nullptr && activation->gpu_work != nullptr) activation->gpu_work->regions().end(call);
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

DeviceError::DeviceError(const std::string& message)
    : ExecutionError(message, Faults::ERROR_DEVICE, detail::bytes_of(std::string_view(message))) {}

GpuSearch find_gpus(GpuApi api) {
  GpuSearch found;
  for (const detail::DeviceOffer& offer : detail::search(api, found.obstacles))
    found.gpus.push_back(offer.info);
  return found;
}

void this_task::wait_for_gpu() { detail::current_work().wait(); }

}  // namespace debrief

#include "gpu/gpus.h"

#include <debrief/profiling/host/text.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/profiler.h"
#include "gpu/device.h"

namespace debrief::detail {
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

void check_api(const Device& device, GpuApi api) {
  if (device.info.api == api) return;
  throw UsageError(fmt::format("this is a call for {}, but {} is driven by {}; see Config::gpu_api",
                               name_of(api), in_quotes(device.info.name), name_of(device.info.api)));
}

GpuSearch search_for_gpus(GpuApi api) {
  GpuSearch found;
  for (const DeviceOffer& offer : search(api, found.obstacles)) found.gpus.push_back(offer.info);
  return found;
}

}  // namespace debrief::detail

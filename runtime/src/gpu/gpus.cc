#include "gpu/gpus.h"

#include <debrief/profiling/host/text.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include "base/profiler.h"
#include "gpu/device.h"
#include "gpu/local_rank.h"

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
  throw NoSuchHardware("this build of Debrief does not have it");
}

struct Found {
  std::vector<DeviceOffer> offers{};
  std::vector<std::string> obstacles{};
  bool has_passed_over_a_driver = false;  // An API is installed, but cannot be used.
};

Found search(GpuApi wanted) {
  Found found;
  for (const GpuApi api : {GpuApi::CUDA, GpuApi::OPENCL}) {
    if (wanted != GpuApi::ANY && wanted != api) continue;
    try {
      found.offers = find_devices(api);
      if (!found.offers.empty()) break;
      found.obstacles.push_back(fmt::format("{}: it has no device", name_of(api)));
    } catch (const DeviceError& error) {
      found.obstacles.push_back(fmt::format("{}: {}", name_of(api), error.what()));
      found.has_passed_over_a_driver |= dynamic_cast<const NoSuchHardware*>(&error) == nullptr;
    }
  }
  return found;
}

/// Moves this process's share of the devices to the front. Other devices are dealt only if there is no GPU.
void deal(std::vector<DeviceOffer>& offers, std::size_t count, const Config& config) {
  const auto alike =
      1 + std::ranges::count(std::span(offers).subspan(1), offers.front().is_gpu, &DeviceOffer::is_gpu);
  const std::size_t first =
      rank_for_dealing(config, offers.front().info.api) * count % static_cast<std::size_t>(alike);
  std::rotate(offers.begin(), offers.begin() + static_cast<std::ptrdiff_t>(first), offers.begin() + alike);
}

}  // namespace

std::size_t default_pinned_size() {
  return static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<std::size_t>(sysconf(_SC_PAGESIZE)) /
         8;
}

Gpus::Gpus(const Config& config) : pinnable_bytes_(config.gpu_pinned_size) {
  const auto count = static_cast<std::size_t>(config.gpus);
  if (count == 0) return;
  auto [offers, obstacles, has_passed_over_a_driver] = search(config.gpu_api);
  if (offers.size() < count) {
    if (!offers.empty())
      obstacles.push_back(fmt::format("{}: it has {}", name_of(offers[0].info.api), offers.size()));
    throw UsageError(fmt::format("the setting gpus is {}, but there are not that many ({})", count,
                                 fmt::join(obstacles, "; ")));
  }
  if (has_passed_over_a_driver)
    warn(fmt::format("the GPU processors use {} in place of {}", name_of(offers[0].info.api),
                     obstacles.front()));
  deal(offers, count, config);
  for (const DeviceOffer& offer : std::span(offers).first(count)) {
    if (config.gpu_memory_size > offer.info.memory_bytes) {
      throw UsageError(fmt::format("the setting gpu_memory_size is {} bytes, but {} has only {}",
                                   config.gpu_memory_size, in_quotes(offer.info.name),
                                   offer.info.memory_bytes));
    }
    devices_.push_back(offer.open(devices_.size(), config));
  }
}

std::shared_ptr<void> Gpus::pin(std::span<std::byte> memory, MemoryId id) {
  if (devices_.empty() || !devices_.front()->needs_pinned_memory() || pinnable_bytes_ == 0) return nullptr;
  try {
    if (memory.size() > pinnable_bytes_ - pinned_bytes_)
      throw DeviceError(
          fmt::format("pinning its {} bytes would pass the setting gpu_pinned_size", memory.size()));
    std::shared_ptr<void> pinned = devices_.front()->pin(memory);
    pinned_bytes_ += memory.size();
    return pinned;
  } catch (const DeviceError& error) {
    warn(fmt::format("copies between {} and a GPU will be slower: {}", printed(id), error.what()));
    return nullptr;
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
  Found searched = search(api);
  GpuSearch found{.obstacles = std::move(searched.obstacles)};
  for (const DeviceOffer& offer : searched.offers) found.gpus.push_back(offer.info);
#ifdef DEBRIEF_HAS_CUDA
  if (!found.gpus.empty() && found.gpus.front().api == GpuApi::CUDA) describe_cuda_set_up(found);
#endif
  return found;
}

}  // namespace debrief::detail

#include "gpu/local_rank.h"

#include <debrief/transport.h>

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <sstream>

namespace debrief::detail {
namespace {

/// A launcher that hides no device deals them by rotating the list.
bool has_launcher_ordered_devices() {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  std::string list = visible != nullptr ? visible : "";
  std::ranges::replace(list, ',', ' ');
  std::istringstream numbers(list);
  return !std::ranges::is_sorted(std::vector<int>(std::istream_iterator<int>(numbers), {}));
}

std::size_t rank_among_peers(const Config& config) {
  const std::vector<std::string> addresses = transport::TcpOptions::split_addresses(config.peers);
  const auto self = static_cast<std::size_t>(config.node);
  if (self >= addresses.size()) return 0;
  const auto host_of = [](std::string_view address) { return address.substr(0, address.rfind(':')); };
  return static_cast<std::size_t>(
      std::ranges::count(std::span(addresses).first(self), host_of(addresses[self]), host_of));
}

}  // namespace

std::size_t rank_for_dealing(const Config& config, GpuApi api) {
  if (api == GpuApi::CUDA && has_launcher_ordered_devices()) return 0;
  if (!config.peers.empty()) return rank_among_peers(config);
  // Slurm's comes last, since it also numbers the daemons of an mpirun inside an allocation.
  for (const char* name : {"OMPI_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
                           "PALS_LOCAL_RANKID", "SLURM_LOCALID"}) {
    if (const char* rank = std::getenv(name)) return std::strtoul(rank, nullptr, 10);
  }
  return 0;
}

}  // namespace debrief::detail

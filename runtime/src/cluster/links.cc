#include "cluster/links.h"

#include <debrief/profiling/host/text.h>
#include <debrief/runtime/faults.h>

#include "base/profiler.h"
#include "cluster/membership.h"

namespace debrief::detail {
namespace {

transport::TcpOptions tcp_options(const Config& config) {
  auto options = transport::TcpOptions::for_job(config.peers, static_cast<NodeId>(config.node));
  options.listen_host = config.listen;
  options.timeout = config.node_timeout;
  options.warn = warn;
  if (options.addresses.size() == 1 && options.listening_socket < 0)
    warn("peers has one address, so this process is a job by itself; a list with spaces needs quotes");
  return options;
}

TransportKind chosen_kind(const Config& config) {
  if (config.transport != TransportKind::AUTO) return config.transport;
  if (!config.peers.empty()) return TransportKind::TCP;
  if (transport::is_under_mpi()) return TransportKind::MPI;
  if (config.node != 0)
    throw UsageError("the setting node is " + std::to_string(config.node) + ", but there are no peers");
  return TransportKind::NONE;
}

}  // namespace

std::unique_ptr<transport::Transport> Links::connect(const Config& config,
                                                     std::function<void()> before_finalize) try {
  if (config.transport == TransportKind::NONE || is_place_in_job_taken(config)) return nullptr;
  const TransportKind kind = chosen_kind(config);
  // Set the variable before connecting, while there are few threads that might be reading the environment.
  if (kind != TransportKind::NONE) claim_place_in_job(config);
  std::unique_ptr<transport::Transport> connected;
  if (kind == TransportKind::TCP) connected = transport::connect_tcp(tcp_options(config));
  if (kind == TransportKind::MPI) connected = transport::connect_mpi(std::move(before_finalize));
  if (kind != TransportKind::TCP) check_job_size(connected ? connected->size() : 1);
  if (!connected) return nullptr;
  claim_place_in_job(config);  // Again, because MPI may have changed the launcher's variables.
  if (connected->size() > 1) return connected;
  connected->close();
  return nullptr;
} catch (const transport::Error& error) {
  const std::string_view settings =
      config.peers.empty() ? ""
                           : " (see the settings peers, node, listen and node_timeout, and DEBRIEF_SECRET)";
  throw UsageError(error.what() + std::string(settings));
}

Links::Links(Cluster& cluster, std::unique_ptr<transport::Transport> transport)
    : transport_(std::move(transport)), self_(transport_->self()) {
  while (peers_.size() < transport_->size()) peers_.emplace_back(cluster, static_cast<NodeId>(peers_.size()));
}

void Links::throw_gone(NodeId node) const {
  if (is_lost(node)) throw NodeLostError(node, peers_[node].gone_reason);
  throw UsageError(peers_[node].gone_reason);
}

}  // namespace debrief::detail

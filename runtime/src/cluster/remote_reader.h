#pragma once

#include <map>

#include "cluster/remote_read_limiter.h"
#include "transfers/remote_sources.h"

namespace debrief::detail {

class Cluster;

/// Reads the instances of other nodes, for the transfers of this one. `RemotePins` is the other end.
/// Thread-safe.
class RemoteInstanceReader final : public RemoteReader {
 public:
  explicit RemoteInstanceReader(Cluster& cluster);

  Destination& destination() override { return limiter_; }
  RemoteInstance pin(InstanceId id) override;
  void unpin(InstanceId id) override;
  void fetch(InstanceId id, FieldID field, std::size_t bytes, const Rect& part,
             const FieldView& target) override;

  /// Returns the room that was offered to `from` under `key`, and ends the offer. Throws `DecodeError` unless
  /// there is such an offer, of exactly that size.
  std::byte* place_block(NodeId from, std::uint64_t key, std::size_t bytes);

 private:
  class Offer;

  Cluster& cluster_;
  RemoteReadLimiter limiter_;
  Mutex mutex_;
  std::uint64_t last_key_ DEBRIEF_GUARDED_BY(mutex_) = 0;
  std::map<std::pair<NodeId, std::uint64_t>, std::span<std::byte>> offers_ DEBRIEF_GUARDED_BY(mutex_);
};

}  // namespace debrief::detail

#pragma once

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
             const Consumer& consume) override;

 private:
  Cluster& cluster_;
  RemoteReadLimiter limiter_;
};

}  // namespace debrief::detail

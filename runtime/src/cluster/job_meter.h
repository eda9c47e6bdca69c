#pragma once

#include <debrief/profiling/meter.h>

namespace debrief::detail {

class Cluster;
class Replier;

/// The meter of a node's processors, which passes each call on to the other nodes.
class JobMeter final : public Meter {
 public:
  /// For a job of several nodes, before the first call.
  void connect(Cluster& cluster) { cluster_ = &cluster; }

  /// Carries out another node's call on this node's processors.
  void serve_call(std::uint8_t action, const Replier& replier);

 private:
  MeterSnapshot apply(Action action) override;

  Cluster* cluster_ = nullptr;
};

/// Throws `UsageError` if `meter`, which is that of the node `self`, is null since it is off.
JobMeter& running_meter(JobMeter* meter, NodeId self);

}  // namespace debrief::detail

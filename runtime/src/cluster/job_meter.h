#pragma once

#include <debrief/profiling/meter.h>

namespace debrief::detail {

class Cluster;
class Replier;

/// The meter of a node's processors, which passes each call on to the other nodes.
class JobMeter final : public Meter {
 public:
  /// In a job of several nodes, call this before the meter is used.
  void connect(Cluster& cluster) { cluster_ = &cluster; }

  /// Carries out another node's call on this node's processors.
  void serve_call(std::uint8_t action, const Replier& replier);

 private:
  MeterSnapshot apply(Action action) override;

  Cluster* cluster_ = nullptr;
};

/// Returns the meter of the node `self`. Throws `UsageError` if `meter` is null, which means that it is off.
JobMeter& running_meter(JobMeter* meter, NodeId self);

}  // namespace debrief::detail

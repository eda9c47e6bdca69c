#pragma once

#include <debrief/profiling/meter.h>

namespace debrief::detail {

class Node;
class Replier;

/// The meter of a node's processors, which passes each call on to the other nodes.
class JobMeter final : public Meter {
 public:
  explicit JobMeter(const Node& node) : node_(node) {}

  /// The other end of that.
  void serve_call(std::uint8_t action, const Replier& replier);

 private:
  MeterSnapshot apply(Action action) override;

  const Node& node_;
};

}  // namespace debrief::detail

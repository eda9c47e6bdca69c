#pragma once

#include <functional>
#include "delivery/answer.h"
#include "delivery/route.h"
#include "scheduler/job.h"

namespace debrief::detail {

struct DeliveryThread;

/// What delivery needs of the other nodes. The cluster implements it.
class RemoteDelivery {
 public:
  enum class Fate { HANDLED, THREW, DROPPED };

  /// Throws `UsageError` unless another node has that processor. It may block for a round trip, which the
  /// other members never do.
  virtual void check_processor(ProcessorId processor) = 0;
  /// Sends a response to its callback's node. Returns false if it was dropped or lost instead, which it
  /// counts.
  virtual bool send_to_callback(DeliveryThread& thread, const ProfilingRequest& request,
                                const Answer& answer) = 0;
  /// Sends an answer along a route of the kind `LAUNCHER`.
  virtual void return_to_launcher(Route route, const Answer& answer) = 0;
  /// Tells `launcher` what became of a response of `bytes` that it sent to a callback here.
  virtual void acknowledge(NodeId launcher, Fate fate, std::size_t bytes) = 0;
  /// Visits one stand-in destination for each other node. Its backlog counts the responses that were sent to
  /// that node's callbacks.
  virtual void for_each_peer(const std::function<void(const Destination&)>& visit) = 0;

 protected:
  ~RemoteDelivery() = default;
};

}  // namespace debrief::detail

#pragma once

#include "base/profiler.h"
#include "delivery/answer.h"
#include "delivery/callbacks.h"
#include "delivery/remote_delivery.h"
#include "delivery/route.h"
#include "scheduler/processors.h"

namespace debrief::detail {

/// Gives each request its route at the launch, and later takes its answer along that route. Thread-safe.
class ResponseRouter {
 public:
  ResponseRouter(NodeRank self, const Processors& processors, const Callbacks& callbacks, Host& profiler)
      : self_(self), processors_(processors), callbacks_(callbacks), profiler_(profiler) {}

  /// For a job of several nodes, before the first launch.
  void connect(RemoteDelivery& remote) { remote_ = &remote; }
  /// Null in a job of one node.
  RemoteDelivery* remote() const { return remote_; }

  /// Throws `UsageError` if the request names a callback or a processor that is unknown.
  void check(const ProfilingRequest& request) const {
    if (!request.callback().exists()) return;
    callbacks_.check(request.callback());
    if (self_.is_foreign(request.processor())) return remote_->check_processor(request.processor());
    processors_.find(request.processor());
  }
  /// The route of one of the client's requests, which `check` has passed.
  Route resolve(const ProfilingRequest& request) const {
    return self_.is_foreign(request.processor()) ? Route::to_remote_callback(self_.id)
                                                 : Route::to_callback(self_.id);
  }

  /// Sends a request's answer along its route. Every outcome of every request comes through here, once on
  /// each node that it passes. Returns whether a response is on its way; if not, the reason is counted in the
  /// launcher's ledger. Never blocks.
  bool settle(DeliveryThread& thread, Route route, const ProfilingRequest& request,
              const Answer& answer) const;

 private:
  bool queue_for_callback(DeliveryThread& thread, Route route, const ProfilingRequest& request,
                          const Answer& answer) const;
  bool send_to_other_node(DeliveryThread& thread, Route route, const ProfilingRequest& request,
                          const Answer& answer) const;
  void report_no_response(DeliveryThread& thread, Route route, const Answer& answer) const;

  const NodeRank self_;
  const Processors& processors_;
  const Callbacks& callbacks_;
  Host& profiler_;
  RemoteDelivery* remote_ = nullptr;
};

}  // namespace debrief::detail

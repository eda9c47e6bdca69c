#pragma once

#include <debrief/profiling/collection.h>
#include "delivery/delivery_thread.h"

namespace debrief::detail {

inline bool wants_operation_status(const ProfilingRequest& request) {
  using namespace ProfilingMeasurements;
  return request.wants_measurement<OperationStatus>() || request.wants_measurement<OperationAbnormalStatus>();
}

/// Takes the outcomes of one collection's requests to the router, each with its route.
class RoutingSink : public ResponseSink {
 public:
  /// The collection must import `requests` itself, and not a copy.
  RoutingSink(DeliveryThread& thread, const ProfilingRequestSet& requests, const Routes& routes)
      : thread_(&thread), requests_(requests), routes_(routes) {}

  /// See `Answer::subject`.
  void set_subject(EventId subject) { subject_ = subject; }
  /// Says that the remaining answers report the end of a hosted operation. See `Answer::deferred`.
  void allow_deferring(std::optional<DeferredAnswer>& deferred) { deferred_ = &deferred; }

  /// Says that `thread` gives the remaining answers, after the operation's end has been reported.
  void continue_on(DeliveryThread& thread) {
    thread_ = &thread;
    deferred_ = nullptr;
  }

  /// Whether a response with the status of an operation or an instance is on its way to the client. If not,
  /// the caller reports any failure on stderr.
  bool has_sent_operation_status() const { return has_sent_operation_status_; }
  bool has_sent_instance_status() const { return has_sent_instance_status_; }
  bool has_sent_allocation_result() const { return has_sent_allocation_result_; }

  void deliver(const ProfilingRequest& request, ByteSpan response) override {
    using namespace ProfilingMeasurements;
    if (!settle(request, Answer::RESPONSE, response) || request.is_for_recorder()) return;
    has_sent_operation_status_ |= wants_operation_status(request);
    has_sent_instance_status_ |=
        request.wants_measurement<InstanceStatus>() || request.wants_measurement<InstanceAbnormalStatus>();
    has_sent_allocation_result_ |= request.wants_measurement<InstanceAllocResult>();
  }
  void suppress(const ProfilingRequest& request) override { settle(request, Answer::SUPPRESSED); }
  void drop(const ProfilingRequest& request) override { settle(request, Answer::DROPPED); }

 protected:
  bool settle(const ProfilingRequest& request, Answer::Kind kind, ByteSpan response = {}) {
    return thread_->delivery.router.settle(
        *thread_, routes_.of(requests_, request), request,
        {.kind = kind, .response = response, .subject = subject_, .deferred = deferred_});
  }

 private:
  DeliveryThread* thread_;
  const ProfilingRequestSet& requests_;
  const Routes& routes_;
  EventId subject_{};
  std::optional<DeferredAnswer>* deferred_ = nullptr;
  bool has_sent_operation_status_ = false;
  bool has_sent_instance_status_ = false;
  bool has_sent_allocation_result_ = false;
};

/// A collection that answers `requests` along their routes. It lives for one step of an operation.
struct RoutedCollection {
  RoutedCollection(DeliveryThread& thread, const ProfilingRequestSet& requests, const Routes& routes)
      : sink(thread, requests, routes) {
    collection.import_requests(requests);
  }
  RoutedCollection(DeliveryThread& thread, const RoutedRequests& requests)
      : RoutedCollection(thread, requests.set, requests.routes) {}

  RoutingSink sink;
  ProfilingMeasurementCollection collection{sink};
};

}  // namespace debrief::detail

#include "delivery/response_router.h"
#include <debrief/profiling/host/responses.h>
#include <fmt/format.h>
#include "base/profiler.h"
#include "delivery/delivery_thread.h"
#include "scheduler/post_function.h"

namespace debrief::detail {

namespace {

bool needs_symbols(const ProfilingRequest& request, const Answer& answer) {
  using ProfilingMeasurements::OperationBacktrace;
  return request.wants_measurement<OperationBacktrace>() && !answer.is_symbolized &&
         view_own_response(answer.response).has_measurement<OperationBacktrace>();
}

}  // namespace

bool ResponseRouter::settle(DeliveryThread& thread, Route route, const ProfilingRequest& request,
                            const Answer& answer) const {
  if (answer.kind != Answer::RESPONSE) {
    report_no_response(thread, route, answer);
    return false;
  }
  if (route.kind() == Route::CALLBACK) return queue_for_callback(thread, route, request, answer);
  if (route.kind() != Route::RECORDER) return send_to_other_node(thread, route, request, answer);
  profiler_.record(answer.response);
  return true;
}

bool ResponseRouter::queue_for_callback(DeliveryThread& thread, Route route, const ProfilingRequest& request,
                                        const Answer& answer) const {
  const Delivery delivery{.callback = callbacks_.find(request.callback()),
                          .destination = &processors_.find(request.processor()),
                          .subject = answer.subject,
                          .queued = link_time(profiler_),
                          .priority = request.priority(),
                          .launcher = route.launcher(),
                          .needs_symbols = needs_symbols(request, answer)};
  if (delivery.callback == nullptr) {
    callbacks_.warn_of_drop(request.callback(), thread);
  } else if (thread.queue.push(delivery, request.callback(), answer.response)) {
    return true;
  }
  count_drop(thread, route.launcher(), answer.response.size());
  return false;
}

bool ResponseRouter::send_to_other_node(DeliveryThread& thread, Route route, const ProfilingRequest& request,
                                        const Answer& answer) const {
  if (needs_symbols(request, answer)) {
    // Addresses mean nothing in another process, so the names are looked up first.
    post_function(
        processors_.service_worker(), thread,
        [this, route, request, subject = answer.subject,
         kept = OwnedProfilingResponse(view_own_response(answer.response))](DeliveryThread& service) {
          const std::vector<std::byte> named = service.delivery.symbolizer.with_names(kept);
          settle(
              service, route, request,
              {.response = named.empty() ? kept.bytes() : named, .subject = subject, .is_symbolized = true});
        });
    return true;
  }
  if (answer.response.size() > limits::remote_bytes) {
    thread.scheduler.log.warn(Log::DROPPED_RESPONSE, [&] {
      return fmt::format("a response of {} bytes was dropped: at most {} can go to another node",
                         answer.response.size(), limits::remote_bytes);
    });
    report_no_response(thread, route, {.kind = Answer::DROPPED});
    return false;
  }
  if (route.kind() == Route::REMOTE_CALLBACK) return remote_->send_to_callback(thread, request, answer);
  remote_->return_to_launcher(route, answer);
  return true;
}

void ResponseRouter::report_no_response(DeliveryThread& thread, Route route, const Answer& answer) const {
  if (route.kind() == Route::RECORDER) return;  // A recording counts what it expected and did not get.
  if (route.kind() == Route::LAUNCHER) {
    remote_->return_to_launcher(route, answer);
  } else if (answer.kind == Answer::SUPPRESSED) {
    thread.tally.suppressed.add();
  } else if (answer.kind == Answer::LOST) {
    thread.tally.lost.add();
  } else {
    thread.tally.dropped.add();
  }
}

}  // namespace debrief::detail

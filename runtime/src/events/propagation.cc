#include "events/propagation.h"
#include "scheduler/post_function.h"

namespace debrief::detail {

void Propagation::continue_on_service_worker(std::function<void(Propagation&)> step) const {
  post_function(thread_.scheduler.processors.service_worker(), thread_,
                [step = std::move(step), cause = cause_](EventThread& service) {
                  Propagation propagation(service, cause);
                  step(propagation);
                  propagation.run();
                });
}

Cancelled cancel_own_event(EventThread& thread, EventId event, ByteSpan reason, EventId cause) {
  Cancelled result;
  if (thread.events.state(event) != EventState::PENDING) return result;
  Propagation propagation(thread, cause);
  result.had_effect = is_phase(event) ? thread.events.phases().cancel(event, reason, propagation)
                                      : propagation.cancel(event, reason, &result.host);
  propagation.run();
  return result;
}

}  // namespace debrief::detail

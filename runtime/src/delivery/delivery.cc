#include "delivery/delivery.h"

#include <debrief/profiling/host/responses.h>
#include <debrief/profiling/host/text.h>
#include "base/profiler.h"
#include "delivery/delivery_thread.h"

namespace debrief::detail {

Destination& Delivery::next_stop(const DeliveryThread& thread) const {
  return needs_symbols ? thread.scheduler.processors.service_worker() : *destination;
}

void Delivery::complete(ByteSpan response, DeliveryThread& thread) const {
  if (needs_symbols) return thread.delivery.symbolizer.send_with_names(*this, response, thread);
  CallbackActivation activation(thread, *this);
  if (thread.profiler.wants_links()) activation.begin_recording(thread.profiler, *this);
  if (callback->is_abandoned()) {
    thread.delivery.callbacks.warn_of_drop(callback->id(), thread);
    return drop(response.size(), thread);
  }
  const bool is_ours = launcher == thread.self.id;
  if (is_ours) thread.tally.delivered.add();
  const bool has_returned = callback->call(view_own_response(response), thread);
  activation.check_process();
  if (activation.call != 0) activation.record_call(thread.profiler, *this);
  if (!is_ours) {
    using enum RemoteDelivery::Fate;
    thread.delivery.router.remote()->acknowledge(launcher, has_returned ? HANDLED : THREW, response.size());
  } else if (!has_returned) {
    thread.tally.threw.add();
  }
  callback->finish(thread);
}

void Delivery::drop(std::size_t response_bytes, DeliveryThread& thread) const {
  count_drop(thread, launcher, response_bytes);
  callback->finish(thread);
}

void count_drop(DeliveryThread& thread, NodeId launcher, std::size_t bytes) {
  if (launcher == thread.self.id) {
    thread.tally.dropped.add();
  } else {
    thread.delivery.router.remote()->acknowledge(launcher, RemoteDelivery::Fate::DROPPED, bytes);
  }
}

CallbackActivation::CallbackActivation(DeliveryThread& owner, const Delivery& delivery)
    : Activation(owner, CALLBACK, delivery.priority, delivery.callback->name()),
      record(*delivery.callback),
      subject(delivery.subject) {}

void CallbackActivation::begin_recording(Host& profiler, const Delivery& delivery) {
  call = profiler.new_id().id;
  start_time = Clock::now();
  note.begin(profiler, {name, subject, nullptr, call, thread.worker->id(), delivery.destination->id(),
                        priority, start_time, OperationKind::CALLBACK});
}

void CallbackActivation::record_call(Host& profiler, const Delivery& delivery) const {
  const Timestamp end = Clock::now();
  if_memory_allows([&] {
    profiler.record({call, clip_name(name, limits::region_name_length), subject, thread.worker->id(),
                     delivery.destination->id(), priority, delivery.queued, start_time, end});
  });
}

}  // namespace debrief::detail

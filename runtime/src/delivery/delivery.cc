#include "delivery/delivery.h"

#include "cluster/remote.h"
#include "core/node.h"
#include "operations/activation.h"

namespace debrief::detail {

Destination& Delivery::next_stop(const ThreadState& thread) const {
  return needs_symbols ? thread.node.processors.service_worker() : *destination;
}

void Delivery::complete(ByteSpan response, ThreadState& thread) const {
  if (needs_symbols) return thread.node.symbolizer.send_with_names(*this, response, thread);
  const Activation activation(thread, priority, *callback, subject);
  if (callback->is_abandoned()) {
    thread.node.callbacks.turn_away(callback->id(), thread);
    return drop(response.size(), thread);
  }
  const bool is_ours = launcher == thread.node.id;
  if (is_ours) thread.tally.delivered.add();
  const bool has_returned = callback->call(ProfilingResponse(response, Trusted()), thread);
  activation.check_process();
  if (!is_ours) {
    remote::acknowledge(thread.node, launcher, has_returned ? remote::Fate::HANDLED : remote::Fate::THREW,
                        response.size());
  } else if (!has_returned) {
    thread.tally.threw.add();
  }
  callback->finish(thread);
}

void Delivery::drop(std::size_t response_bytes, ThreadState& thread) const {
  if (launcher == thread.node.id) {
    thread.tally.dropped.add();
  } else {
    remote::acknowledge(thread.node, launcher, remote::Fate::DROPPED, response_bytes);
  }
  callback->finish(thread);
}

}  // namespace debrief::detail

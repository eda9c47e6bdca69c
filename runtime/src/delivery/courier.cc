#include "delivery/courier.h"

#include "cluster/remote.h"
#include "core/node.h"
#include "operations/activation.h"

namespace debrief::detail {
namespace {

using namespace ProfilingMeasurements;

/// A response on its way, followed in memory by its bytes. It has no event and no task record.
class ResponseJob final : public Job {
 public:
  static std::size_t footprint_for(std::size_t response_bytes) {
    return (sizeof(ResponseJob) + response_bytes + cache_line - 1) / cache_line * cache_line;
  }

  ResponseJob(const Address& address, EventId subject, ByteSpan response, Chunk& chunk)
      : Job(rank_to_start(address.priority)),
        address_(address),
        subject_(subject),
        chunk_(chunk),
        size_(response.size()) {
    std::memcpy(bytes(), response.data(), size_);
  }

  void run(ThreadState& thread) noexcept override {
    const Activation activation(thread, address_.priority, address_.callback, subject_);
    const bool is_called = !address_.callback.is_abandoned();
    const bool is_ours = address_.launcher == thread.node.id;
    if (is_ours) (is_called ? thread.tally.delivered : thread.tally.dropped).add();
    is_called ? address_.callback.call(ProfilingResponse({bytes(), size_}, Trusted()), thread)
              : address_.callback.turn_away(thread);
    if (!is_ours) remote::acknowledge(thread.node, address_.launcher, is_called, size_);
    thread.courier.discharge(address_.destination, footprint_for(size_));
    address_.callback.finish(thread);
    thread.node.chunks.release(chunk_, 1);
    thread.tally.ended.add();
  }

  std::size_t footprint() const override { return std::min(footprint_for(size_), 12 * cache_line); }

 private:
  std::byte* bytes() { return reinterpret_cast<std::byte*>(this + 1); }

  const Address address_;
  const EventId subject_;
  Chunk& chunk_;
  const std::size_t size_;
};

}  // namespace

bool Courier::send(const ProfilingRequest& request, ByteSpan response) {
  const bool needs_symbols = request.wants_measurement<OperationBacktrace>() &&
                             ProfilingResponse(response, Trusted()).has_measurement<OperationBacktrace>();
  if (request.processor().node() == thread_.node.id) return send_here(request, response, needs_symbols);
  if (!needs_symbols) return remote::send_response(thread_, request, response);
  thread_.node.symbolizer.forward_abroad(request, response, thread_);
  return true;
}

bool Courier::pass_on(const ProfilingRequest& request, ByteSpan response) {
  if (request.processor().node() == thread_.node.id) return send_here(request, response, false);
  return remote::send_response(thread_, request, response);
}

bool Courier::send_here(const ProfilingRequest& request, ByteSpan response, bool needs_symbols) {
  Node& node = thread_.node;
  if (Recording::owns(request)) {
    node.recording->add(request, response);
    return true;
  }
  const Address address{node.callbacks.at(request.callback()), node.processors.find(request.processor()),
                        request.priority(), node.id};
  if (try_queue(address, response, needs_symbols)) return true;
  thread_.tally.dropped.add();
  return false;
}

bool Courier::try_queue(const Address& address, ByteSpan response, bool needs_symbols) {
  Node& node = thread_.node;
  Destination& next_stop = needs_symbols ? node.processors.service_worker() : address.destination;
  const std::size_t footprint = ResponseJob::footprint_for(response.size());
  // Accepted last: ending an accepted response can destroy the client's function, and the caller may hold a
  // lock.
  if (!charge(next_stop, footprint)) return false;
  if (!address.callback.accept()) {
    discharge(next_stop, footprint);
    address.callback.turn_away(thread_);
    return false;
  }
  needs_symbols ? node.symbolizer.forward(address, response, footprint, thread_) : post(address, response);
  return true;
}

void Courier::deliver(const ProfilingRequest& request, ByteSpan response) {
  const bool has_status =
      request.wants_measurement<OperationStatus>() || request.wants_measurement<OperationAbnormalStatus>();
  if (send(request, response) && has_status && !request.is_for_recorder()) ++statuses_sent_;
}

void Courier::suppress(const ProfilingRequest& request) {
  if (remote::is_on_loan(request)) {
    remote::send_response(thread_, request, {});
  } else {
    thread_.tally.suppressed.add();
  }
}

bool Courier::enqueue(const Address& address, ByteSpan response) {
  const bool fits = charge(address.destination, ResponseJob::footprint_for(response.size()));
  if (!fits) thread_.tally.dropped.add();
  fits ? post(address, response) : address.callback.finish(thread_);
  return fits;
}

void Courier::post(const Address& address, ByteSpan response) {
  const std::size_t footprint = ResponseJob::footprint_for(response.size());
  while (outboxes_.size() <= address.destination.position()) outboxes_.emplace_back(thread_.node.chunks);
  const Outbox::Room room = outboxes_[address.destination.position()].allocate(footprint);
  thread_.tally.begun.add();
  address.destination.post(*::new (room.address) ResponseJob(address, subject, response, room.chunk),
                           thread_);
}

bool Courier::charge(Destination& destination, std::size_t bytes) {
  if (!thread_.node.budget.charge(credit_, bytes)) return false;
  destination.response_bytes_queued.fetch_add(bytes, std::memory_order_relaxed);
  return true;
}

void Courier::discharge(Destination& destination, std::size_t bytes) {
  thread_.node.budget.refund(credit_, bytes);
  destination.response_bytes_handled.fetch_add(bytes, std::memory_order_relaxed);
}

void Courier::return_credit() { thread_.node.budget.give_back(credit_); }

}  // namespace debrief::detail

#include "delivery/courier.h"

#include "cluster/remote.h"
#include "core/node.h"

namespace debrief::detail {
namespace {

using namespace ProfilingMeasurements;

/// A response on its way, followed in memory by its bytes. It has no event and no task record.
class ResponseJob final : public Job {
 public:
  static std::size_t footprint_for(std::size_t response_bytes) {
    return (sizeof(ResponseJob) + response_bytes + cache_line - 1) / cache_line * cache_line;
  }

  ResponseJob(const Delivery& delivery, ByteSpan response, Chunk& chunk)
      : Job(rank_to_start(delivery.priority)), delivery_(delivery), chunk_(chunk), size_(response.size()) {
    std::memcpy(bytes(), response.data(), size_);
  }

  void run(ThreadState& thread) noexcept override {
    // One that goes on is charged again for its next stop.
    if (delivery_.needs_symbols) thread.courier.discharge(*thread.worker, footprint_for(size_));
    delivery_.complete({bytes(), size_}, thread);
    if (!delivery_.needs_symbols) thread.courier.discharge(*delivery_.destination, footprint_for(size_));
    thread.node.chunks.release(chunk_, 1);
    thread.tally.ended.add();
  }

  std::size_t footprint() const override { return std::min(footprint_for(size_), 12 * cache_line); }

 private:
  std::byte* bytes() { return reinterpret_cast<std::byte*>(this + 1); }

  const Delivery delivery_;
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
  const Delivery delivery{.destination = &node.processors.find(request.processor()),
                          .priority = request.priority(),
                          .launcher = node.id,
                          .needs_symbols = needs_symbols};
  if (try_queue(request.callback(), delivery, response)) return true;
  thread_.tally.dropped.add();
  return false;
}

bool Courier::try_queue(CallbackId callback, Delivery delivery, ByteSpan response) {
  delivery.callback = thread_.node.callbacks.find(callback);
  delivery.subject = subject;
  if (delivery.callback != nullptr) return queue(delivery, callback, response);
  thread_.node.callbacks.turn_away(callback, thread_);
  return false;
}

bool Courier::queue(const Delivery& delivery, CallbackId unaccepted, ByteSpan response) {
  Destination& stop = delivery.next_stop(thread_);
  const std::size_t footprint = ResponseJob::footprint_for(response.size());
  const Outbox::Room room = stop.is_overflowing() ? Outbox::Room() : allocate(stop, footprint);
  if (room.address == nullptr) return overflow(delivery, unaccepted, response);
  // Accepted last: ending an accepted response can destroy the client's function, and the caller may hold a
  // lock.
  if (unaccepted.exists() && !delivery.callback->accept(unaccepted, thread_)) {
    discharge(stop, footprint);
    thread_.node.chunks.release(*room.chunk, 1);
    thread_.node.callbacks.turn_away(unaccepted, thread_);
    return false;
  }
  thread_.tally.begun.add();
  stop.post(*::new (room.address) ResponseJob(delivery, response, *room.chunk), thread_);
  return true;
}

Outbox::Room Courier::allocate(Destination& destination, std::size_t bytes) {
  if (!thread_.node.budget.charge(credit_, bytes)) return {};
  destination.response_bytes_queued.fetch_add(bytes, std::memory_order_relaxed);
  try {
    while (outboxes_.size() <= destination.position()) outboxes_.emplace_back(thread_.node.chunks);
    return outboxes_[destination.position()].allocate(bytes);
  } catch (const std::bad_alloc&) {
    discharge(destination, bytes);
    return {};
  }
}

[[gnu::cold]] bool Courier::overflow(const Delivery& delivery, CallbackId unaccepted, ByteSpan response) {
  Node& node = thread_.node;
  if (node.budget.may_drop()) return false;
  const Overflow::Verdict verdict = node.overflow.add(delivery, unaccepted, response, thread_);
  if (verdict == Overflow::Verdict::RETIRED) node.callbacks.turn_away(unaccepted, thread_);
  if (verdict == Overflow::Verdict::NO_ROOM) {
    node.log.warn(Log::DROPPED_RESPONSE, [] {
      return "a response was dropped: there is no room for it in memory, or in a file in TMPDIR, /var/tmp or "
             "/tmp";
    });
  }
  return verdict == Overflow::Verdict::QUEUED;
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

void Courier::drop(const ProfilingRequest& request) {
  if (remote::is_on_loan(request)) {
    remote::report_drop(thread_, request);
  } else if (!Recording::owns(request)) {  // A recording counts what it expected and did not get.
    thread_.tally.dropped.add();
  }
}

bool Courier::charge_remote(Destination& peer, std::size_t bytes) {
  if (!thread_.node.budget.charge_remote(credit_, bytes)) return false;
  peer.response_bytes_queued.fetch_add(bytes, std::memory_order_relaxed);
  return true;
}

void Courier::discharge(Destination& destination, std::size_t bytes) {
  thread_.node.budget.refund(credit_, bytes);
  destination.response_bytes_handled.fetch_add(bytes, std::memory_order_relaxed);
}

void Courier::return_credit() { thread_.node.budget.give_back(credit_); }

}  // namespace debrief::detail

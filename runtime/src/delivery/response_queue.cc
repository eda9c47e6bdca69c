#include "delivery/response_queue.h"

#include "delivery/delivery_thread.h"

namespace debrief::detail {
namespace {

/// The job that delivers one response. The response's bytes follow it in the chunk. Unlike a task, it has no
/// event and no record.
class ResponseJob final : public Job {
 public:
  static std::size_t footprint_for(std::size_t response_bytes) {
    return (sizeof(ResponseJob) + response_bytes + cache_line - 1) / cache_line * cache_line;
  }

  ResponseJob(const Delivery& delivery, ByteSpan response, Chunk& chunk)
      : Job(rank_to_start(delivery.priority)), delivery_(delivery), chunk_(chunk), size_(response.size()) {
    std::memcpy(bytes(), response.data(), size_);
  }

  void run(SchedulerThread& worker) noexcept override {
    DeliveryThread& thread = DeliveryThread::of(worker);
    // A response that needs symbols is charged again when it is forwarded, so release this charge first.
    if (delivery_.needs_symbols) thread.queue.discharge_own(*thread.worker, footprint_for(size_));
    delivery_.complete({bytes(), size_}, thread);
    if (!delivery_.needs_symbols) thread.queue.discharge_own(*delivery_.destination, footprint_for(size_));
    thread.queue.release(chunk_);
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

bool ResponseQueue::push(const Delivery& delivery, CallbackId unaccepted, ByteSpan response) {
  Destination& stop = delivery.next_stop(thread_);
  const std::size_t footprint = ResponseJob::footprint_for(response.size());
  const Outbox::Room room = stop.is_overflowing() ? Outbox::Room() : allocate(stop, footprint);
  if (room.address == nullptr) return overflow(delivery, unaccepted, response);
  // Accept only once nothing else can fail. Undoing an acceptance can destroy the client's function, which
  // must not happen here, as the caller may hold a lock.
  if (unaccepted.exists() && !delivery.callback->accept(unaccepted, thread_)) {
    discharge_own(stop, footprint);
    thread_.delivery.chunks.release(*room.chunk, 1);
    thread_.delivery.callbacks.warn_of_drop(unaccepted, thread_);
    return false;
  }
  thread_.tally.begun.add();
  stop.post(*::new (room.address) ResponseJob(delivery, response, *room.chunk), thread_);
  return true;
}

Outbox::Room ResponseQueue::allocate(Destination& destination, std::size_t bytes) {
  if (!thread_.delivery.budget.charge(credit_, bytes)) return {};
  thread_.queue_counts.of(destination).bytes_queued.add(bytes);
  try {
    while (outboxes_.size() <= destination.position()) outboxes_.emplace_back(thread_.delivery.chunks);
    return outboxes_[destination.position()].allocate(bytes);
  } catch (const std::bad_alloc&) {
    discharge_own(destination, bytes);
    return {};
  }
}

[[gnu::cold]] bool ResponseQueue::overflow(const Delivery& delivery, CallbackId unaccepted,
                                           ByteSpan response) {
  if (thread_.delivery.budget.may_drop()) return false;
  const Overflow::Verdict verdict = thread_.delivery.overflow.add(delivery, unaccepted, response, thread_);
  if (verdict == Overflow::Verdict::RETIRED) thread_.delivery.callbacks.warn_of_drop(unaccepted, thread_);
  if (verdict == Overflow::Verdict::NO_ROOM) {
    thread_.scheduler.log.warn(Log::DROPPED_RESPONSE, [] {
      return "a response was dropped: there is no room for it in memory, or in a file in TMPDIR, /var/tmp or "
             "/tmp";
    });
  }
  return verdict == Overflow::Verdict::QUEUED;
}

bool ResponseQueue::charge_remote(Destination& peer, std::size_t bytes) {
  if (!thread_.delivery.budget.charge_remote(credit_, bytes)) return false;
  peer.response_bytes_queued.fetch_add(bytes, std::memory_order_relaxed);
  return true;
}

void ResponseQueue::discharge(Destination& peer, std::size_t bytes) {
  thread_.delivery.budget.refund(credit_, bytes);
  peer.response_bytes_handled.fetch_add(bytes, std::memory_order_relaxed);
}

void ResponseQueue::discharge_own(Destination& destination, std::size_t bytes) {
  thread_.delivery.budget.refund(credit_, bytes);
  thread_.queue_counts.of(destination).bytes_handled.add(bytes);
}

void ResponseQueue::release(Chunk& chunk) {
  if (&chunk != last_chunk_) release_last_chunk();
  last_chunk_ = &chunk;
  ++last_chunk_holds_;
  // A chunk with a very large response must not linger.
  if (chunk.mapping.bytes().size() > ChunkPool::usual_bytes) release_last_chunk();
}

void ResponseQueue::release_last_chunk() {
  if (last_chunk_ != nullptr)
    thread_.delivery.chunks.release(*std::exchange(last_chunk_, nullptr),
                                    std::exchange(last_chunk_holds_, 0));
}

void ResponseQueue::give_back_reserves() {
  thread_.delivery.budget.give_back(credit_);
  release_last_chunk();
}

ResponseQueue::~ResponseQueue() { release_last_chunk(); }

}  // namespace debrief::detail

#pragma once

#include <debrief/profiling/collection.h>

#include <vector>

#include "delivery/chunk.h"
#include "delivery/delivery.h"

namespace debrief::detail {

class Destination;
struct Origin;
struct ThreadState;

/// One thread's end of delivery. It queues the responses that the thread produces, and keeps its accounts.
class Courier final : public ResponseSink {
 public:
  explicit Courier(ThreadState& thread) : thread_(thread) {}

  void deliver(const ProfilingRequest& request, ByteSpan response) override;
  void suppress(const ProfilingRequest& request) override;
  void drop(const ProfilingRequest& request) override;

  /// As `deliver`, and returns whether the response was queued and not dropped.
  bool send(const ProfilingRequest& request, ByteSpan response);
  /// The same for one whose backtrace, if any, has its names.
  bool pass_on(const ProfilingRequest& request, ByteSpan response);
  /// Queues a response here, and returns whether it could. It counts nothing in the ledger.
  bool try_queue(CallbackId callback, Delivery delivery, ByteSpan response);
  /// The same for one that its callback has accepted already.
  bool try_queue_again(const Delivery& delivery, ByteSpan response) { return queue(delivery, {}, response); }

  /// Counts a response against the budget and another node's backlog, unless it is to be dropped.
  bool charge_remote(Destination& peer, std::size_t bytes);
  /// Takes a response off the budget and its destination's backlog, on any thread.
  void discharge(Destination& destination, std::size_t bytes);
  /// To be called before the thread goes idle.
  void return_credit();

  /// Rises whenever a response that holds a status is queued, which tells a failure that it has been heard.
  std::uint64_t statuses_sent() const { return statuses_sent_; }

  /// Set while a guest operation that is ending answers.
  const Origin* ending_guest = nullptr;
  /// Set while the responses for the ending of a task or a transfer are queued, so that a recording can say
  /// what led to the callbacks' actions.
  EventId subject{};

 private:
  bool send_here(const ProfilingRequest& request, ByteSpan response, bool needs_symbols);
  /// `unaccepted` is the callback's id, unless it has accepted the response already.
  bool queue(const Delivery& delivery, CallbackId unaccepted, ByteSpan response);
  bool overflow(const Delivery& delivery, CallbackId unaccepted, ByteSpan response);
  /// Room that has been charged to the budget. Its address is null if the budget or the system has none.
  Outbox::Room allocate(Destination& destination, std::size_t bytes);

  ThreadState& thread_;
  std::size_t credit_ = 0;
  std::uint64_t statuses_sent_ = 0;
  std::vector<Outbox> outboxes_;  // By the position of the destination.
};

}  // namespace debrief::detail

#pragma once

#include <debrief/profiling/collection.h>

#include <vector>

#include "delivery/chunk.h"

namespace debrief::detail {

class CallbackRecord;
class Destination;
struct Origin;
struct ThreadState;

/// Where a response is going.
struct Address {
  CallbackRecord& callback;
  Destination& destination;
  int priority;
  NodeId launcher;  ///< The node whose ledger counts it.
};

/// One thread's end of delivery. It queues the responses that the thread produces, and keeps its accounts.
class Courier final : public ResponseSink {
 public:
  explicit Courier(ThreadState& thread) : thread_(thread) {}

  void deliver(const ProfilingRequest& request, ByteSpan response) override;
  void suppress(const ProfilingRequest& request) override;

  /// As `deliver`, and returns whether the response was queued and not dropped.
  bool send(const ProfilingRequest& request, ByteSpan response);
  /// The same for one whose backtrace, if any, has its names.
  bool pass_on(const ProfilingRequest& request, ByteSpan response);
  /// Queues a response here, and returns whether it could. It counts nothing in the ledger.
  bool try_queue(const Address& address, ByteSpan response, bool needs_symbols = false);
  /// Queues a response that its callback has accepted, or drops it for the budget. Returns which.
  bool enqueue(const Address& address, ByteSpan response);

  /// Counts a response against the budget and its destination's backlog, unless it is to be dropped.
  bool charge(Destination& destination, std::size_t bytes);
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
  void post(const Address& address, ByteSpan response);

  ThreadState& thread_;
  std::size_t credit_ = 0;
  std::uint64_t statuses_sent_ = 0;
  std::vector<Outbox> outboxes_;  // By the position of the destination.
};

}  // namespace debrief::detail

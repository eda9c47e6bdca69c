#pragma once

#include <vector>
#include "delivery/chunk.h"
#include "delivery/delivery.h"

namespace debrief::detail {

/// Queues responses on this node's processors for one thread, and holds that thread's credit with the
/// response budget. Only that thread uses it.
class ResponseQueue {
 public:
  explicit ResponseQueue(DeliveryThread& thread) : thread_(thread) {}

  /// Copies the response, and posts it to its next stop. Returns false if it could not; the caller then
  /// counts the drop in the ledger. `unaccepted` is the callback's id if the callback has yet to accept the
  /// response, and otherwise no id.
  bool push(const Delivery& delivery, CallbackId unaccepted, ByteSpan response);

  /// Counts a response against the budget and against another node's backlog. Returns false if it is to be
  /// dropped instead.
  bool charge_remote(Destination& peer, std::size_t bytes);
  /// Takes a response off the budget and off its destination's backlog. Any thread's queue may do that.
  void discharge(Destination& destination, std::size_t bytes);
  /// Gives the budget back the bytes that this thread has reserved and not used.
  void return_credit();

 private:
  bool overflow(const Delivery& delivery, CallbackId unaccepted, ByteSpan response);
  /// Room that has been charged to the budget. Its address is null if the budget or the system has none.
  Outbox::Room allocate(Destination& destination, std::size_t bytes);

  DeliveryThread& thread_;
  std::size_t credit_ = 0;
  std::vector<Outbox> outboxes_;  // By the position of the destination.
};

}  // namespace debrief::detail

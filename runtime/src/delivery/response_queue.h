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
  ResponseQueue(const ResponseQueue&) = delete;
  ResponseQueue& operator=(const ResponseQueue&) = delete;
  ~ResponseQueue();

  /// Copies the response, and posts it to its next stop. Returns false if it could not; the caller then
  /// counts the drop in the ledger. `unaccepted` is the callback's id if the callback has yet to accept the
  /// response, and otherwise no id.
  bool push(const Delivery& delivery, CallbackId unaccepted, ByteSpan response);

  /// Counts a response against the budget and against another node's backlog. Returns false if it is to be
  /// dropped instead.
  bool charge_remote(Destination& peer, std::size_t bytes);
  /// Takes responses off the budget and off another node's backlog. Any thread's queue may do that.
  void discharge(Destination& peer, std::size_t bytes);
  /// The same for a destination of this node.
  void discharge_own(Destination& destination, std::size_t bytes);
  /// Drops a handled response's hold on its chunk. Those in a row from one chunk are dropped together.
  void release(Chunk& chunk);
  /// Gives back the bytes of the budget that this thread has reserved, and the chunk that it still holds.
  void give_back_reserves();

 private:
  void release_last_chunk();
  bool overflow(const Delivery& delivery, CallbackId unaccepted, ByteSpan response);
  /// Room that has been charged to the budget. Its address is null if the budget or the system has none.
  Outbox::Room allocate(Destination& destination, std::size_t bytes);

  DeliveryThread& thread_;
  std::size_t credit_ = 0;
  Chunk* last_chunk_ = nullptr;
  std::size_t last_chunk_holds_ = 0;
  std::vector<Outbox> outboxes_;  // By the position of the destination.
};

}  // namespace debrief::detail

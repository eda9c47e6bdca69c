#pragma once

#include <debrief/profiling/byte_array.h>
#include <debrief/profiling/ids.h>

namespace debrief::detail {

class CallbackRecord;
class Destination;
struct ThreadState;

/// Where a response is going on this node. It is a plain value, which is stored in front of the response.
struct Delivery {
  /// The worker or group that takes the response next.
  Destination& next_stop(const ThreadState& thread) const;
  /// On the next stop: calls the callback, which has accepted the response, or sends it on with its symbols.
  void complete(ByteSpan response, ThreadState& thread) const;
  /// Instead of that.
  void drop(std::size_t response_bytes, ThreadState& thread) const;

  CallbackRecord* callback = nullptr;
  Destination* destination = nullptr;
  EventId subject{};  ///< See `Courier::subject`.
  int priority = 0;
  NodeId launcher = 0;         ///< The node whose ledger counts it.
  bool needs_symbols = false;  ///< If so, it goes by way of the service worker.
};

}  // namespace debrief::detail

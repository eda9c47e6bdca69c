#pragma once

#include <debrief/profiling/byte_array.h>
#include <debrief/profiling/ids.h>
#include "base/profiler.h"
#include "scheduler/activation.h"

namespace debrief::detail {

class CallbackRecord;
class Destination;
struct DeliveryThread;

/// Where a response is going on this node. It is a plain value, which is stored in front of the response.
struct Delivery {
  /// The service worker if the response needs symbols, and otherwise its destination.
  Destination& next_stop(const DeliveryThread& thread) const;
  /// Runs on `next_stop()`. Calls the callback, which must have accepted the response. If the response needs
  /// symbols, it adds them and forwards the response instead.
  void complete(ByteSpan response, DeliveryThread& thread) const;
  /// Ends an accepted response without calling the callback, and counts it as dropped.
  void drop(std::size_t response_bytes, DeliveryThread& thread) const;

  CallbackRecord* callback = nullptr;
  Destination* destination = nullptr;
  EventId subject{};     ///< See `Answer::subject`.
  Timestamp queued = 0;  ///< Set only for a recording.
  int priority = 0;
  NodeId launcher = 0;         ///< The node whose ledger counts it.
  bool needs_symbols = false;  ///< If so, it goes by way of the service worker.
};

/// Counts a response of `bytes` as dropped, in the ledger of the node `launcher`.
void count_drop(DeliveryThread& thread, NodeId launcher, std::size_t bytes);

/// The `Activation` of a callback that is handling a response.
struct CallbackActivation final : Activation {
  CallbackActivation(DeliveryThread& owner, const Delivery& delivery);
  /// Call it before the callback, if the call is to be recorded.
  void begin_recording(Host& profiler, const Delivery& delivery);
  /// Adds the call to the recording. Call it once the callback has returned, if `call` is not zero.
  void record_call(Host& profiler, const Delivery& delivery) const;

  /// Null unless `activation` is a callback's.
  static const CallbackActivation* of(const Activation* activation) {
    return activation != nullptr && activation->kind == CALLBACK
               ? static_cast<const CallbackActivation*>(activation)
               : nullptr;
  }

  const CallbackRecord& record;
  const EventId subject;   ///< See `Answer::subject`.
  std::uint64_t call = 0;  ///< Its id in the recording, or zero if it is not recorded.
  Timestamp start_time = 0;
};

}  // namespace debrief::detail

#pragma once

#include <debrief/profiling/request.h>

#include "cluster/awaiting_registration.h"
#include "cluster/calls.h"
#include "delivery/remote_delivery.h"

namespace debrief::detail {

struct ThreadState;

/// Responses between their launching node and a callback on another. Each stays unfinished, and on the
/// launcher's budget, until a receipt says what became of it. Thread-safe.
class RemoteDeliveries final : public RemoteDelivery {
 public:
  explicit RemoteDeliveries(Cluster& cluster);

  // The launcher's side.
  void check_processor(ProcessorId processor) override;
  bool send_to_callback(DeliveryThread& thread, const ProfilingRequest& request, ByteSpan response) override;
  void for_each_peer(const std::function<void(const Destination&)>& visit) override;
  void on_receipt(const Incoming& incoming, ThreadState& thread);
  void on_node_gone(NodeId node, ThreadState& thread);

  // The side of the node that ran the operation.
  void return_to_launcher(Route route, const Answer& answer) override;

  // The callback's side.
  void on_delivery(const Incoming& incoming, ThreadState& thread);
  /// Sends a receipt if that was the last response in hand, or completes a batch.
  void acknowledge(NodeId launcher, Fate fate, std::size_t bytes) override;
  /// Sends the receipts that a slow callback is holding up.
  void send_receipts();

 private:
  struct Receipt {
    std::uint32_t delivered = 0;
    std::uint32_t dropped = 0;
    std::uint32_t threw = 0;
    std::uint64_t bytes = 0;
  };

  struct Account {
    std::mutex mutex;
    std::uint64_t sent = 0;  // To that node, and not settled.
    std::uint64_t sent_bytes = 0;
    std::uint64_t in_hand = 0;  // From that node, likewise.
    Receipt unsent;
  };

  /// Needs the account's lock.
  void send_receipt(NodeId launcher);

  Cluster& cluster_;
  Links& links_;
  AwaitingRegistration& unregistered_;
  std::vector<Account> accounts_;
};

}  // namespace debrief::detail

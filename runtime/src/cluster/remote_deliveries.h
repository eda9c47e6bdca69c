#pragma once

#include <debrief/profiling/mutex.h>
#include <debrief/profiling/request.h>

#include "cluster/awaiting_registration.h"
#include "cluster/calls.h"
#include "delivery/remote_delivery.h"

namespace debrief::detail {

struct ThreadState;

/// Carries responses from the node that launched an operation to callbacks on other nodes. A response counts
/// as unfinished work, and against the launcher's budget, until the callback's node sends a *receipt* that
/// says what became of it. Thread-safe.
class RemoteDeliveries final : public RemoteDelivery {
 public:
  explicit RemoteDeliveries(Cluster& cluster);

  // The launcher's side.
  void check_processor(ProcessorId processor) override;
  bool send_to_callback(DeliveryThread& thread, const ProfilingRequest& request,
                        const Answer& answer) override;
  void for_each_peer(const std::function<void(const Destination&)>& visit) override;
  void on_receipt(const Incoming& incoming, ThreadState& thread);
  void on_node_gone(NodeId node, ThreadState& thread);

  // The side of the node that ran the operation.
  void return_to_launcher(Route route, const Answer& answer) override;

  // The callback's side.
  void on_delivery(const Incoming& incoming, ThreadState& thread);
  /// Adds one response to the next receipt. Sends the receipt if it is full, or if no other response from
  /// `launcher` is unsettled.
  void acknowledge(NodeId launcher, Fate fate, std::size_t bytes) override;
  /// Sends every partly filled receipt. The timer calls it, so that a slow callback does not hold them back.
  void send_receipts();

 private:
  struct Receipt {
    std::uint32_t delivered = 0;
    std::uint32_t dropped = 0;
    std::uint32_t threw = 0;
    std::uint64_t bytes = 0;
  };

  /// The responses between this node and one other.
  struct Account {
    Mutex mutex;
    std::uint64_t sent DEBRIEF_GUARDED_BY(mutex) = 0;  // Sent to that node, with no receipt yet.
    std::uint64_t sent_bytes DEBRIEF_GUARDED_BY(mutex) = 0;
    std::uint64_t unsettled DEBRIEF_GUARDED_BY(mutex) = 0;  // Received from it, and not yet handled.
    Receipt unsent DEBRIEF_GUARDED_BY(mutex);
  };

  void send_receipt(NodeId launcher, Account& account) DEBRIEF_REQUIRES(account.mutex);

  Cluster& cluster_;
  Links& links_;
  AwaitingRegistration& unregistered_;
  std::vector<Account> accounts_;
};

}  // namespace debrief::detail
